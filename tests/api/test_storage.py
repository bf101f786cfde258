import json
from pathlib import Path

import h5netcdf
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayes_ridge as br
from tests.problems import design, mixed_frame

RELEASED = Path(__file__).parents[1] / "data"
ODD_NAMES = mixed_frame()[0].set_axis(["a/b", "地域\0", "<b>$", " x "], axis=1), mixed_frame()[1]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (design("wide"), {}),
        (design("tall"), {"sigma": br.HalfFlat(), "sigma0": np.inf, "fit_intercept": False}),
        (design("singular"), {"sigma": 1.0, "sigma0": br.HalfCauchy(2)}),
        ((np.ones((5, 1)), np.arange(5)), {"sigma0": br.HalfNormal(1)}),
        (ODD_NAMES, {}),
    ],
)
def test_a_loaded_fit_is_identical(tmp_path, rows, options):
    post = br.fit(*rows, **options)
    post.save(tmp_path / "fit.nc")
    loaded = br.load(tmp_path / "fit.nc")
    assert loaded.summary().equals(post.summary())
    assert loaded.predict(rows[0]).equals(post.predict(rows[0]))
    assert loaded.sample(20, seed=1).identical(post.sample(20, seed=1))
    assert (loaded.loo(*rows).elpd, repr(loaded)) == (post.loo(*rows).elpd, repr(post))
    with xr.open_dataset(tmp_path / "fit.nc", engine="h5netcdf") as plain:
        assert plain.attrs["format_version"] == 2


@pytest.mark.parametrize("name", ["format1-learned", "format1-fixed"])
def test_every_released_format_opens_whole(name, tmp_path):
    """These files stand for users' saved fits. Never regenerate them."""
    post, expected = br.load(RELEASED / f"{name}.nc"), json.loads((RELEASED / f"{name}.json").read_text())
    summary = post.summary()
    assert (post._fit.model.design.missing, post._fit.model.design.decimal_comma) == (("-999",), True)
    assert (list(summary.index), post.target, list(post.notes)) == (
        expected["rows"],
        expected["target"],
        expected["notes"],
    )
    np.testing.assert_allclose(summary, np.array(expected["summary"], float), rtol=1e-6)
    np.testing.assert_allclose(post.predict(pd.DataFrame(expected["new"])), expected["predict"], rtol=1e-6)
    post.save(tmp_path / "again.nc")
    assert br.load(tmp_path / "again.nc").summary().equals(summary)


def test_files_that_cannot_be_trusted(tmp_path):
    path, post = tmp_path / "fit.nc", br.fit(*design("wide"))
    post.save(path)
    whole = path.read_bytes()
    at = whole.index(post._fit.model.unit.tobytes())
    for content in (whole[: len(whole) // 2], b"", b"a,b\n1,2\n", whole[:at] + b"\x01\x02" + whole[at + 2 :]):
        path.write_bytes(content)
        with pytest.raises(br.InputError, match="not a saved fit, or is damaged"):
            br.load(path)
    path.write_bytes(whole)
    with h5netcdf.File(path, "a") as file:
        file.attrs["format_version"] = 3
    with pytest.raises(br.InputError, match=r"version 3.*Upgrade"):
        br.load(path)
    xr.Dataset({"a": 1}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(br.InputError, match="not a fit saved by bayes_ridge"):
        br.load(path)
    with pytest.raises(br.InputError, match="no file"):
        br.load(tmp_path / "absent.nc")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path, post = tmp_path / "fit.nc", br.fit(*design("tall"))
    path.write_text("precious")
    path.chmod(0o600)

    def full(*_, **__):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(br.InputError, match="No space"):
        patch.setattr("os.fsync", full)
        post.save(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("precious", [path])
    post.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
