"""Fits of docs/data/houses.csv as 0.2.0 saved them. They stand for users' files: never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_ridge as br

RELEASED = Path(__file__).parents[1] / "data"


@pytest.mark.parametrize("name", ["format2-exact", "format2-formula", "format2-student"])
def test_format_2_opens_whole(name, tmp_path):
    post, expected = br.load(RELEASED / f"{name}.nc"), json.loads((RELEASED / f"{name}.json").read_text())
    summary, predictions = post.summary(), post.predict(pd.DataFrame(expected["new"]))
    assert (list(summary.index), post.target, post.n_rows) == (expected["rows"], expected["target"], expected["n_rows"])
    np.testing.assert_allclose(summary, expected["summary"], rtol=1e-6)
    pd.testing.assert_frame_equal(predictions, pd.DataFrame(expected["predict"]), rtol=1e-6)
    post.save(tmp_path / "again.nc")
    assert br.load(tmp_path / "again.nc").summary().equals(summary)
