import contextlib
import io
import json
import os
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from bayes_ridge.cli.app import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Under .ci/run everything that a test needs is there, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("BAYES_RIDGE_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch):
    """Run the command line in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bayes-ridge", *map(str, arguments)])
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.raises(SystemExit) as stop,
        ):
            main()
        return Run(stop.value.code or 0, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    return run


@pytest.fixture
def fit_file(cli, tmp_path):
    """Fit a file, or text saved as one. Returns the JSON, or the error message."""

    def fit(content, *options, target="price"):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "table.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        run = cli("fit", path, f"--target={target}", "--json", *options)
        assert run.status in (0, 2)
        return run.err if run.status else json.loads(run.out)

    return fit
