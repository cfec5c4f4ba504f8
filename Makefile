# A Python that is new enough, and has the module that is named after this.
FIT := -c 'import sys; __import__(sys.argv[1]); sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name $(FIT) ensurepip >/dev/null 2>&1 && echo $$name && exit; done; echo python3)
BIN := .venv/bin
INSTALLED := .venv/installed
DEV := .venv/installed-dev
PYTEST := $(BIN)/python -m pytest -n logical --dist worksteal $(PYTEST_OPTIONS)
# Without bytecode, every process of every test would compile spike anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-all lint bench accuracy corpus samples docs picture

demo: $(INSTALLED)
	$(BIN)/spike demo

test: $(DEV)
	$(PYTEST) -m "not slow"

test-slow: $(DEV)
	$(PYTEST) -m "slow and not exhaustive" --durations=40

test-all: $(DEV)
	$(PYTEST)

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m bench $(ONLY)

accuracy: $(DEV)
ifdef ANSWERS
	PYTHONPATH=tests $(BIN)/python -m accuracy.answers $(ANSWERS)
else ifdef COUNTER
	PYTHONPATH=tests $(BIN)/python -m accuracy.counter_tests $(COUNTER)
else ifdef MACHINES
	PYTHONPATH=tests $(BIN)/python -m accuracy.machines $(MACHINES)
else
	PYTHONPATH=tests $(BIN)/python -m accuracy $(CLONES)
endif

corpus: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m corpus $(ONLY)

samples: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m generate.samples

picture: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m generate.picture

docs: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m generate.docs

$(INSTALLED): pyproject.toml
	@$(BIN)/python $(FIT) pip 2>/dev/null || { \
		$(PYTHON) $(FIT) ensurepip 2>/dev/null || { \
			echo 'spike needs Python 3.11 or later with venv (on Debian, python3-venv), and $(PYTHON) is not that.' \
				'Install one, or name it: make PYTHON=/path/to/python' >&2; exit 1; }; \
		$(PYTHON) -m venv --clear .venv; }
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(DEV): $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
