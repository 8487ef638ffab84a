PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test check soak bench screenshots

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q app store syncclient
	touch $@

.venv/.developing: .venv/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/muster demo

test: .venv/.developing
	$(BIN)/pytest --numprocesses auto

check: .venv/.developing
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/.developing
	SOAK=1 $(BIN)/pytest --numprocesses auto -m soak

bench: .venv/.developing
	$(BIN)/python -m compileall -q app store syncclient
	$(BIN)/python -m tests.bench $(ARGS)

screenshots: .venv/.developing
	$(BIN)/python -m screenshots.generate
