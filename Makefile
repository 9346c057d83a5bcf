PYTHON ?= python3
BIN := .venv/bin

# Packages are installed uncompiled, and the tests start many processes, so what is compiled must be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lowest lint

demo: .venv/installed-core
	$(BIN)/equimark demo -o equimark-demo --force

test: .venv/installed-test
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -rfE

test-lowest:
	PYTHON=$(PYTHON) .ci/lowest

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[test]"
	touch $@ .venv/installed-core
