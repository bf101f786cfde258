import importlib
import sys

import pytest

from analyses import STUDIES
from analyses.page import run


def status_of(study, folder, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["analyses", "--small", "--out", str(folder)])
    with pytest.raises(SystemExit) as stop:
        run(study)
    return stop.value.code


@pytest.mark.parametrize("name", STUDIES)
def test_the_claims_hold_at_a_small_size(name, tmp_path, monkeypatch):
    assert status_of(importlib.import_module(f"analyses.{name}").study, tmp_path, monkeypatch) == 0
    assert "**Holds.**" in (tmp_path / f"{name}.md").read_text(encoding="utf-8")
    assert list(tmp_path.glob("*.png"))


def test_a_false_claim_fails_the_run(tmp_path, monkeypatch):
    assert status_of(lambda page: page.claim(False, "Pigs fly."), tmp_path, monkeypatch) == 1
    assert "DOES NOT HOLD" in (tmp_path / "test_analyses.md").read_text(encoding="utf-8")
