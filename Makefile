PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PYTEST := $(BIN)/python -m pytest -n auto --dist worksteal

.PHONY: demo test test-slow lint bench samples docs

demo: $(INSTALLED)
	$(BIN)/spike demo

test: $(INSTALLED)
	$(PYTEST) -m "not slow"

test-slow: $(INSTALLED)
	$(PYTEST) -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(INSTALLED)
	PYTHONPATH=tests $(BIN)/python -m bench $(ONLY)

samples: $(INSTALLED)
	PYTHONPATH=tests $(BIN)/python -m generate.samples

docs: $(INSTALLED)
	PYTHONPATH=tests $(BIN)/python -m generate.docs

$(INSTALLED): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
