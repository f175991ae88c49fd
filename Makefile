PYTHON ?= python3
BIN := .venv/bin
LOWEST := build/lowest
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo serve test bounds fuzz lint docs package lowest

demo: .venv/installed
	$(BIN)/python examples/demo.py out
	$(BIN)/python examples/demand.py out

serve: .venv/installed
	$(BIN)/python examples/serve.py out

# MUST_RUN lists the marks of tests that may not be skipped.
test: .venv/installed
	$(BIN)/driftline compile
	$(BIN)/pytest $(IN_PARALLEL) $(addprefix --must-run=,$(MUST_RUN))

# The tests of the models, with each index that a kernel uses checked against its array.
bounds: .venv/installed
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest $(IN_PARALLEL) tests/models

# Searches for inputs that break the table readers, for FUZZ_SECONDS each.
FUZZ_SECONDS ?= 60
fuzz: .venv/installed
	$(BIN)/pip install --quiet --editable ".[fuzz]"
	for target in table numbers times shaping; do \
		$(BIN)/python fuzz/readers.py $$target --seconds $(FUZZ_SECONDS) || exit; \
	done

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
