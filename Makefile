PYTHON ?= python3
BIN := .venv/bin
LOWEST := build/lowest

.PHONY: demo test lint docs package lowest

demo: .venv/installed
	$(BIN)/python examples/demo.py out

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/installed
	$(BIN)/pip install --quiet --editable ".[docs]"
	$(BIN)/mkdocs build --strict

# Builds dist/, and tries the wheel and the last commit as a user would install them.
package: .venv/installed
	$(BIN)/python .ci/package.py dist $(PYTHON)

# Runs the tests with each dependency at its lower bound. PYTHON should be the oldest supported.
lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) .ci/lowest.py > $(LOWEST)/pins.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/pins.txt --editable ".[dev]"
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/compiled $(LOWEST)/bin/pytest

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
