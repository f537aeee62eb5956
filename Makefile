# Every target sets up what it needs in .venv. Only Python 3.15 or later and make are required.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lint bounds benchmark validate docs lock

demo: $(READY)
	$(BIN)/python examples/first_run.py

test: $(READY)
	$(BIN)/pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Numba's cache key ignores bounds checking, so checked code needs its own cache.
bounds: $(READY)
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/bounds $(BIN)/pytest -q -n auto

# ONLY names the parts to run, as in `make benchmark ONLY=trees`.
benchmark: $(READY)
	$(BIN)/python -m pip install --quiet graphillion==2.1
	$(BIN)/python -m benchmarks $(ONLY)

validate: $(READY)
	$(BIN)/python -m validation $(ONLY)

docs: $(READY)
	$(BIN)/mkdocs build --strict

# Needs uv.
lock:
	uv pip compile --universal --python-version 3.15 --no-header --no-annotate \
		pyproject.toml --group dev --output-file requirements-dev.lock

$(READY): requirements-dev.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.lock --editable .
	touch $@
