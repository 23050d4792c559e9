PYTHON ?= $(shell command -v python3.15 || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin
NEW_ENOUGH := -c "import sys; sys.exit(sys.version_info < (3, 15))"
NODE_MODULES := $(if $(shell command -v npm),examples/node_modules)
# A file's tests share one worker, so that its fixtures are trained once.
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist loadfile

.PHONY: help demo run test test-all lint install clean

help:
	@echo "make demo      classify the bundled clip through the real daemon"
	@echo "make run       show live decisions from the microphone (ARGS='--device NAME')"
	@echo "make test      run the quick tests (ARGS='-k word')"
	@echo "make test-all  run the slow ones too; this and lint install PyTorch"
	@echo "make lint      check style and types"

demo: install
	@$(BIN)/dlsm-live demo $(ARGS)

run: install
	@$(BIN)/python -c "import ctypes.util, sys; \
	    sys.exit(sys.platform == 'linux' and not ctypes.util.find_library('portaudio'))" \
	    || scripts/system-package PortAudio libportaudio2 portaudio
	@$(BIN)/dlsm-live listen --bind tcp://127.0.0.1:5757 $(ARGS)

test: $(VENV)/installed-test $(NODE_MODULES)
	$(PYTEST) -m "not slow" $(ARGS)

test-all: $(VENV)/installed-dev $(NODE_MODULES)
	$(PYTEST) $(ARGS)

lint: $(VENV)/installed-dev node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npm run --silent lint

install: $(VENV)/installed-plot

clean:
	rm -rf $(VENV) node_modules examples/node_modules build dist .*_cache

$(BIN)/pip:
	@$(PYTHON) $(NEW_ENOUGH) || { echo "dlsm-live needs Python 3.15 or later: name one with" \
	    "make PYTHON=PATH (docs/service.md says how to get one)" >&2; exit 1; }
	@$(PYTHON) -c "import ensurepip" 2>/dev/null \
	    || scripts/system-package "Python's venv module" python3-venv python3
	$(PYTHON) -m venv $(VENV)

# The stem is the extra to install.
$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	@$(BIN)/python $(NEW_ENOUGH) || { echo "$(VENV) has a Python older than 3.15:" \
	    "run make clean, then try again" >&2; exit 1; }
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@

node_modules: package.json
examples/node_modules: examples/package.json
node_modules examples/node_modules:
	cd $(@D) && npm install --no-package-lock --no-audit --no-fund --loglevel=error
	@touch $@
