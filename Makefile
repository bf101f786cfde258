BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint analyses bench pins

demo: $(READY)
	$(BIN)/bayes-ridge verify

# One BLAS thread each, since the tests already fill the cores.
test: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

analyses: $(READY)
	$(BIN)/python -m analyses

bench: $(READY)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m analyses.benchmarks

pins: $(READY)
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@for python in python3 python3.13 python3.14 python3.12 "env PYENV_VERSION=3.12 python3"; do \
	  if $$python -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; then \
	    exec $$python -m venv .venv; \
	  fi; \
	done; \
	echo "bayes_ridge needs Python 3.12 or newer, and none was found on the PATH." >&2; exit 1

$(READY): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
