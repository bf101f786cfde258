"""Every example in the README and docs runs, and every link leads somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.M | re.S)
SET_UP = ("make ", "pip install ", "python3 -m venv ")


def read(page):
    return page.read_text(encoding="utf-8")


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in MANUAL if EXAMPLE.search(read(page))], ids=name)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "data", tmp_path / "docs" / "data")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in EXAMPLE.findall(read(page)):
        if language == "python":
            exec(compile(code, name(page), "exec"), namespace)
            continue
        for line in (line for line in code.splitlines() if not line.startswith(SET_UP)):
            program, *arguments = shlex.split(line, comments=True)
            assert program == "bayes-ridge"
            run, stated = cli(*arguments), re.search(r"# exit status (\d)", line)
            assert run.status == (int(stated[1]) if stated else 0), f"{line}\n{run.err}"


@pytest.mark.parametrize(
    "page", [*MANUAL, *sorted(ROOT.glob("analyses/pages/*.md")), ROOT / "analyses/README.md"], ids=name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", EXAMPLE.sub("", read(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
