PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(sort $(shell find cli concepts inference state streams suggest web -type f -not -path '*/__pycache__/*'))

.PHONY: demo test lint bench chaos fuzz guards install FORCE

demo: install
	@$(BIN)/placegraph demo

test: install
	$(BIN)/pytest -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Long runs. CI has a short chaos run in `make test`.
bench: install
	@PYTHONPATH=benchmarks:tests $(BIN)/python -P -m bench $(ARGS)

chaos: install
	PYTHONPATH=tests $(BIN)/python -P -m chaos $(ARGS)

fuzz: install
	PYTHONPATH=tests $(BIN)/python -P benchmarks/fuzz.py

guards: install
	$(BIN)/python -P tests/guards.py $(ARGS)

install: .venv/.linked

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "placegraph needs Python 3.11 or later: run make PYTHON=python3.12 ...")'
	@echo "Installing into .venv. The first time takes a few minutes: torch is large."
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -qq --editable '.[dev]'
	@touch $@

# mypy can follow only a "strict" editable install. That is a tree of links to each source file,
# so it is made again whenever the list of files changes.
.venv/.linked: .venv/.installed .venv/.sources
	$(BIN)/pip install -qq --no-deps --config-settings editable_mode=strict --editable .
	@touch $@

.venv/.sources: FORCE | .venv/.installed
	@test -d build && echo '$(SOURCES)' | cmp -s - $@ || echo '$(SOURCES)' > $@
