import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bayes_ridge as br
from bayes_ridge.examples import load_example
from tests.problems import diabetes, mixed_frame

X, Y = mixed_frame()


def strict(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


@pytest.fixture
def folder(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    X.assign(price=Y).to_csv("houses.csv", index=False)
    assert cli("fit", "houses.csv", "--target", "price", "--save", "fit.nc").status == 0
    return tmp_path


def test_verify_as_a_user_runs_it(tmp_path):
    run = subprocess.run([sys.executable, "-m", "bayes_ridge", "verify"], capture_output=True, text=True, cwd=tmp_path)
    assert (run.returncode, run.stderr) == (0, "")
    for part in ("closed form", "find_MAP", "ess_bulk", "from the MAP", "nλ", "tolerance", "Verdict: PASS"):
        assert part in run.stdout


@pytest.mark.parametrize(
    ("options", "status", "verdict"),
    [
        (["--example", "diabetes"], 0, "pass"),
        (["--example", "ill-conditioned"], 0, "pass"),
        (["--example", "diabetes", "--lam", "29.19"], 1, "fail"),
        (["--sigma0", "1e9"], 3, "inconclusive"),
        (["houses.csv", "--target", "price", "--sigma", "100", "--sigma0", "50"], 0, "pass"),
    ],
)
def test_the_exit_status_is_the_verdict(cli, folder, options, status, verdict):
    run = cli("verify", "--json", *options)
    found = strict(run.out)
    assert (run.status, found["verdict"]) == (status, verdict)
    assert found["lam"].keys() == {"claimed", "from_map", "from_draws", "from_draws_se"}
    assert next(iter(found["coef"].values())).keys() == {"closed_form", "map", "draws_mean"}


def test_the_diabetes_example_is_scikit_learns():
    data = load_example("diabetes").data
    np.testing.assert_array_equal(np.column_stack([data.X, data.y]), np.column_stack(diabetes()))


def test_fit_as_json_at_full_precision(cli, folder):
    found = strict(cli("fit", "houses.csv", "--target", "price", "--weights", "rooms", "--json").out)
    summary = br.fit(X.drop(columns="rooms"), Y, sample_weight=X.rooms).summary()
    assert found["coef"]["region[south]"] == pytest.approx(summary.loc["w[region[south]]"].to_dict(), rel=1e-11)
    assert found["sigma"] == pytest.approx(summary.loc["sigma"].to_dict(), rel=1e-11)
    assert (found["lam"]["mean"], found["n_rows"], found["n_dropped"]) == (None, X.rooms.sum(), 0)


def test_predict_keeps_a_row_for_each_and_matches_by_name(cli, folder):
    new = X[:4].assign(label=["=1+1", "-5", "@cmd", "a\x1b[2Jb"], mean=1)
    new.assign(area=new.area.mask(new.index == 1)).iloc[:, ::-1].rename(columns=str.title).to_csv(
        "new.csv", index=False
    )
    run = cli("predict", "fit.nc", "new.csv")
    found = pd.read_csv(io.StringIO(run.out))
    expected = br.fit(X, Y).predict(X[:4])
    expected.loc[1] = np.nan
    pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-10)
    assert found["Label"].tolist() == ["'=1+1", "-5", "'@cmd", "a [2Jb"]
    assert "No prediction for 1 row" in run.err
    assert cli("predict", "fit.nc", "new.csv", "-o", "out.csv").out == ""
    assert (folder / "out.csv").read_text() == run.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit houses.csv --target prize", "Did you mean 'price'?"),
        ("fit houses.csv", "--target"),
        ("fit absent.csv --target price", "No such file"),
        ("fit . --target price", "not an ordinary file"),
        ("fit houses.csv --target price --sigma 0", "sigma must be a positive number"),
        ("fit houses.csv --target price --features price", "two roles"),
        ("fit houses.csv --target price --save houses.csv", "also an input"),
        ("fit houses.csv --target price --save no/fit.nc", "folder does not exist"),
        ("verify --example iris", "Choose from"),
        ("verify --lam nan", "lam must be"),
        ("predict houses.csv houses.csv", "not a saved fit"),
        ("predict fit.nc unseen.csv -o kept.txt", "'maybe'"),
        ("predict fit.nc lacking.csv -o kept.txt", "no column 'rooms'"),
        ("predict fit.nc houses.csv -o fit.nc", "also an input"),
        ("report houses.csv --target price --predict unseen.csv -o kept.txt", "'maybe'"),
    ],
)
def test_bad_input_exits_2_and_destroys_nothing(cli, folder, arguments, cause):
    X[:2].assign(garden=[True, "maybe"]).to_csv("unseen.csv", index=False)
    X.drop(columns="rooms").to_csv("lacking.csv", index=False)
    (folder / "kept.txt").write_text("precious")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    run = cli(*arguments.split())
    assert (run.status, run.out) == (2, "")
    assert cause in run.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_names_cannot_drive_the_terminal(cli, folder):
    X.rename(columns={"area": "\x1b[31m[bold]$a$"}).assign(price=Y).to_csv("odd.csv", index=False)
    for target in ("price", "absent"):
        run = cli("fit", "odd.csv", "--target", target)
        assert r"\x1b[31m[bold]$a$" in run.out + run.err
        assert "\x1b" not in run.out + run.err


def test_help_has_examples_and_loads_no_numerics():
    for command in ([], ["verify"], ["fit"], ["predict"], ["report"]):
        arguments = [sys.executable, "-X", "importtime", "-m", "bayes_ridge", *command, "--help"]
        run = subprocess.run(arguments, capture_output=True, text=True, check=True)
        assert "Example" in run.stdout
        assert "numpy" not in run.stderr


def test_a_terminal_sees_progress(folder):
    import os
    import pty

    ours, theirs = pty.openpty()
    arguments = [sys.executable, "-m", "bayes_ridge", "fit", "houses.csv", "--target", "price", "--json"]
    run = subprocess.run(
        arguments, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True
    )
    assert b"Reading" in os.read(ours, 2**16)
    assert strict(run.stdout)["n_rows"] == 120


def test_an_interrupted_run_is_not_a_failed_verdict(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("bayes_ridge.cli.commands.run_verify", interrupt)
    assert cli("verify").status == 130
