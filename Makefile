PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Each test worker loads its own models.
WORKERS ?= 2

.PHONY: install run test lint

install: .venv/installed

.venv/serving-installed: pyproject.toml .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable .
	touch $@

.venv/installed: pyproject.toml .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[dev]"
	touch $@ .venv/serving-installed

run: .venv/serving-installed
	$(BIN)/sdr serve $(ARGS)

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	npx --yes @biomejs/biome@2.6.13 ci .
