PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: help demo run test lint install clean

help:
	@echo "make demo   classify the bundled clip through the real daemon"
	@echo "make run    show live decisions from the microphone (ARGS='--device NAME')"
	@echo "make test   run the tests (ARGS='-k word')"
	@echo "make lint   check style and types"

demo: install
	@$(BIN)/dlsm-live demo $(ARGS)

run: install
	@$(BIN)/python -c "import ctypes.util, sys; \
	    sys.exit(sys.platform == 'linux' and not ctypes.util.find_library('portaudio'))" \
	    || scripts/system-package PortAudio libportaudio2 portaudio
	@$(BIN)/dlsm-live listen --bind tcp://127.0.0.1:5757 $(ARGS)

test: $(VENV)/installed-dev $(if $(shell command -v npm),examples/node_modules)
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/installed

clean:
	rm -rf $(VENV) examples/node_modules build dist .*_cache

$(BIN)/pip:
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or \
	    sys.exit('dlsm-live needs Python 3.11 or later: try make PYTHON=python3.11')"
	@$(PYTHON) -c "import ensurepip" 2>/dev/null \
	    || scripts/system-package "Python's venv module" python3-venv python3
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[plot]"
	@touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@touch $@ $(VENV)/installed

examples/node_modules: examples/package.json
	cd examples && npm install --no-package-lock --no-audit --no-fund --loglevel=error
	@touch $@
