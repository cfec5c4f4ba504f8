PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
DEV := .venv/installed-dev
PYTEST := $(BIN)/python -m pytest -n auto --dist worksteal

.PHONY: demo test test-slow lint bench accuracy samples docs

demo: $(INSTALLED)
	$(BIN)/spike demo

test: $(DEV)
	$(PYTEST) -m "not slow"

test-slow: $(DEV)
	$(PYTEST) -m slow

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m bench $(ONLY)

accuracy: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m accuracy $(CLONES)

samples: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m generate.samples

docs: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m generate.docs

$(INSTALLED): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(DEV): $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
