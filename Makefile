# Each target installs what it needs into .venv, and does so again when pyproject.toml changes.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test test-lowest survey survey-devices lint bench
.NOTPARALLEL:

demo: $(VENV)/.installed
	$(BIN)/dashpot analyze --example building

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -n 2 $(ARGS)

# The same tests, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: $(VENV)/.installed-lint
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)/lowest
	$(BIN)/uv pip install --quiet --python $(VENV)/lowest --resolution lowest-direct -e '.[test]'
	$(VENV)/lowest/bin/python -m pytest -n 2 $(ARGS)

survey: $(VENV)/.installed-test
	PYTHONPATH=tests $(BIN)/python -m realistic $(ARGS)

survey-devices: $(VENV)/.installed-test
	PYTHONPATH=tests $(BIN)/python -m devices $(or $(ARGS),0 10)

# mypy reads the types of the optional packages, which the test extra brings.
lint: $(VENV)/.installed-test $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Start-up is timed with bytecode, which pip writes for any install that is not editable.
bench: $(VENV)/.installed-bench
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
	"Dashpot needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	test -x $@ || $(BIN)/python -m ensurepip --default-pip

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@
