PYTHON ?= python3
BIN := .venv/bin
DEMO := build/demo

.PHONY: setup demo test lint

setup: .venv/.ready

.venv/.ready: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 10) else "tflift needs Python 3.10 or newer: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q tflift.py migrate transforms
	touch $@

# Migrates a scratch copy of the sample, then trains both versions and compares them.
demo: setup
	rm -rf $(DEMO)
	mkdir -p $(DEMO)
	cp -R samples/quickstart/. $(DEMO)
	$(BIN)/tflift apply $(DEMO)
	$(BIN)/tflift verify $(DEMO)/train.py
	@echo "To see what changed: diff -u samples/quickstart/train.py $(DEMO)/train.py"

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# A test module shares one TensorFlow 1 process, so its tests stay on one worker.
test: lint
	$(BIN)/python -m pytest -n 2 --dist loadfile
