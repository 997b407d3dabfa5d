PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder
# The tests and benchmarks start hundreds of processes, which would each compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast test-clients bench chaos strace bytecode lint lint-quick lint-types generate constraints

demo: .venv/installed
	$(BIN)/postroom demo

# What the system lacks is found first, before the long install.
test:
	$(PYTHON) -m tests.support.prerequisites chromium ptrace
	@$(MAKE) --no-print-directory -j2 lint strace bytecode
	$(PYTEST)

# The tests that need at most Redis and a producer.
test-fast: .venv/installed-dev
	$(PYTEST) tests/unit tests/mailbox tests/journal tests/interfaces

# Real coding clients, in a network namespace. They take 1.5 GB of the user's cache, so CI leaves them out.
test-clients: .venv/installed-dev
	$(BIN)/python -m tests.clients.installing
	$(BIN)/python -m tests.clients.isolated $(BIN)/pytest tests/clients $(ARGS)

bench: .venv/installed-dev
	$(BIN)/python -m bench $(ARGS)

chaos:
	$(PYTHON) -m tests.support.prerequisites ptrace
	@$(MAKE) --no-print-directory strace
	$(BIN)/python -m tests.chaos $(ARGS)

strace: .venv/installed-dev
	$(BIN)/python -m tests.support.programs

# Compiles what the tests import, on the core that mypy leaves idle. The run itself reports any error.
bytecode: .venv/installed-dev
	$(BIN)/pytest --collect-only > /dev/null 2>&1 || true

lint: lint-quick lint-types

lint-types: .venv/installed-dev
	$(BIN)/mypy

lint-quick: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/python -m tools.lint_lua
	$(BIN)/python tools/generate.py --check

generate: .venv/installed-dev
	$(BIN)/python tools/generate.py

# Pins every dependency at its newest release.
constraints:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q --no-compile -c constraints.txt -e '.[dev]'
	touch $@ .venv/installed
