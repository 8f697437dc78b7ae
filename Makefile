PYTHON ?= python3
BIN := .venv/bin
INSTALLER := $(BIN)/pip install -qq
INSTALL := $(INSTALLER) --no-compile --config-settings editable_mode=strict
SOURCES := $(sort $(shell find __init__.py py.typed api cli concepts events files inference machine monitor refresh roads state streams suggest web -type f -not -path '*/__pycache__/*'))

# Only what is imported gets compiled, and that must be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench chaos fuzz guards install FORCE

demo: .venv/.for-demo .venv/.linked
	@$(BIN)/placegraph demo

test: install
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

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

install: .venv/.for-tests .venv/.linked

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "placegraph needs Python 3.11 or later: run make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

# PyPI's torch brings gigabytes of CUDA, so the demo takes it only where there is a GPU.
.venv/.for-demo: EXTRAS = worker,web,suggest,$(if $(shell nvidia-smi -L 2>/dev/null | grep ^GPU),model,cpu)
.venv/.for-tests: EXTRAS = dev
.venv/.for-demo .venv/.for-tests: pyproject.toml | .venv/.sources
	@echo "Installing into .venv. The first time takes a while."
	$(INSTALL) --editable '.[$(EXTRAS)]'
	@touch $@ .venv/.linked

# mypy can follow only a "strict" editable install. That is a tree of links to each source file,
# so it is made again whenever the list of files changes.
.venv/.linked: .venv/.sources
	$(INSTALL) --no-deps --editable .
	@touch $@

.venv/.sources: FORCE | $(BIN)/pip
	@test -d build && echo '$(SOURCES)' | cmp -s - $@ || echo '$(SOURCES)' > $@
