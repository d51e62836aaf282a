PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench model pins

demo: $(VENV)/has-core
	$(BIN)/ess demo

test: $(VENV)/has-test
	$(BIN)/pytest -n auto --maxprocesses 4

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-bench
	$(BIN)/python benchmarks/verdict.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# `core` is the plain install; any other name is an extra.
$(VENV)/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt \
		-e '.$(if $(filter core,$*),,[$*])'
	touch $@
