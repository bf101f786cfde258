"""What happens to output in a real process: full disks, streams and signals."""

import resource
import signal
import subprocess
import sys
import time

import pytest

import bayes_ridge as br
from tests.problems import mixed_frame

X, Y = mixed_frame()
COMMAND = [sys.executable, "-m", "bayes_ridge"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(price=Y).to_csv("houses.csv", index=False)
    br.fit(X, Y).save("fit.nc")


def run(arguments, **options):
    return subprocess.run([*COMMAND, *arguments.split()], stderr=subprocess.PIPE, text=True, **options)


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))


def test_a_failed_write_is_one_line_and_status_2(tmp_path):
    with open("/dev/full", "w") as full:
        runs = [
            run("fit houses.csv --target price --save new.nc", preexec_fn=small_disk),
            run("fit houses.csv --target price", stdout=full),
            run("predict fit.nc houses.csv", stdout=full),
            run("predict fit.nc houses.csv -o " + "long" * 100),
        ]
    assert [(r.returncode, r.stderr.count("\n")) for r in runs] == [(2, 1)] * 4
    assert {path.name for path in tmp_path.iterdir()} == {"houses.csv", "fit.nc"}


def test_standard_output_by_name_is_appended_to(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    for name in ("/dev/stdout", "-"):
        with open("log", "a") as log:
            assert run(f"predict fit.nc houses.csv -o {name}", stdout=log).returncode == 0
    lines = (tmp_path / "log").read_text().splitlines()
    assert (lines[0], len(lines), (tmp_path / "-").exists()) == ("earlier", 243, False)


def test_a_terminated_run_leaves_nothing(tmp_path):
    X.sample(200_000, replace=True, random_state=0).to_csv("many.csv", index=False)
    process = subprocess.Popen([*COMMAND, "predict", "fit.nc", "many.csv", "-o", "out.csv"])
    while not list(tmp_path.glob(".*.part")) and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 143
    assert {path.name for path in tmp_path.iterdir()} == {"houses.csv", "many.csv", "fit.nc"}
