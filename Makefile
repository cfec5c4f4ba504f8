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

# Judges one faked and one honest fix.
demo: $(INSTALLED)
	$(BIN)/spike demo

# The quick tests. Those that need a missing tool are skipped, with the reason. A test that takes the fixture `way` runs
# once with bubblewrap and once with Landlock. Most call spike in a fork; SPIKE_TESTS_INSTALLED=1 starts the command.
test: $(DEV)
	$(PYTEST) -m "not slow"

# The longer stories, crashes, a browser, a cluster, real agents and a real Gitea. Of `sampled(N)`, one case in N.
test-slow: $(DEV)
	$(PYTEST) -m "slow and not exhaustive" --durations=40

# Every case of every test. Run it after changing a probe, a runner or the sandbox. SPIKE_TESTS_CRASH_POINTS=999 kills
# each command before every write, which takes most of an hour. SPIKE_TESTS_FUZZ_ROUNDS=10000 lengthens the fuzzing.
test-all: $(DEV)
	$(PYTEST)

# ruff on everything, and strict mypy on the source.
lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# This and the next give the figures of docs/measurements.md.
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

# Records tests/corpus/ anew, which takes half an hour. ONLY=FILE records just that test file's stories.
corpus: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m corpus $(ONLY)

# Makes the evidence samples that are missing.
samples: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m generate.samples

# Redraws the README's picture.
picture: $(DEV)
	PYTHONPATH=tests $(BIN)/python -m generate.picture

# Writes the list of commands, the options' records and the schemas anew.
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
