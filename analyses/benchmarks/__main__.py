"""Run every benchmark and write docs/performance.md. Name parts as arguments to run those alone and only print."""

import os
import platform
import re
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_info

from analyses.benchmarks import commands, estimates, growth, interface, mixed, samplers
from analyses.page import markdown_table

PARTS = {"estimates": estimates, "interface": interface, "mixed": mixed, "samplers": samplers, "commands": commands}
LIBRARIES = (
    "bayes-ridge",
    "numpy",
    "scipy",
    "scikit-learn",
    "fastridge",
    "statsmodels",
    "pymc",
    "nutpie",
    "arviz",
    "pandas",
    "polars",
)


def shown(rows: Iterable[Sequence[str]]) -> list[Sequence[str]]:
    kept = []
    for row in rows:
        print(*row, sep=" | ", flush=True)
        kept.append(row)
    return kept


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores; {blas['internal_api']} with its "
        f"{blas.get('architecture', 'default')} kernels on {blas['num_threads']} threads; Python "
        f"{platform.python_version()}, " + ", ".join(f"{name} {version(name)}" for name in LIBRARIES) + mixed.versions()
    )


def main(wanted: list[str]) -> None:
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        ratios = shown(
            r.cells() for name, part in PARTS.items() if name in (wanted or PARTS) for r in part.run(scratch)
        )
        if wanted and "growth" not in wanted:
            return
        python, command_line = shown(growth.in_python(scratch)), shown(growth.on_the_command_line(scratch))
    if wanted:
        return
    here = Path(__file__).parent
    page = (
        (here / "performance.template.md")
        .read_text(encoding="utf-8")
        .format(
            ratios=markdown_table(["Work", "against", "ours", "theirs", "ratio"], [row[:-1] for row in ratios]),
            python=markdown_table(["In Python", "small", "large", "ten times larger", "growth", "memory"], python),
            command_line=markdown_table(["20 columns", "1,000 rows", "400,000 rows", "4,000,000 rows"], command_line),
            remarks=growth.remarks(),
            hardware=hardware(),
        )
    )
    (here.parents[1] / "docs" / "performance.md").write_text(page, encoding="utf-8")


main(sys.argv[1:])
