# Each target sets up what it needs. Python 3.11 or later is assumed, and npm for lint and format.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PORT ?= 8000
BENCH := .venv-bench
SETS ?= benchmarks/accuracy.toml

.PHONY: demo test lint format lock bench bench-width bench-accuracy clean

demo: $(VENV)/installed  ## Serve a collection of synthetic lesions
	CASEKIN_DATA_DIR=$${CASEKIN_DATA_DIR:-.demo} $(BIN)/casekin serve --demo --port $(PORT)

test: $(VENV)/installed $(if $(shell command -v npm),node_modules)  ## Run the tests
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(TESTS)

lint: $(VENV)/installed node_modules  ## Check style, types and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

format: $(VENV)/installed node_modules
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	npm run --silent format

lock: $(BIN)/uv  ## Pin the dependencies of pyproject.toml
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements.lock

bench: $(BENCH)/installed  ## Race the peers and measure at scale, on MANIFEST
	$(BENCH)/bin/python -m benchmarks.speed $(or $(MANIFEST),$(error Name a manifest: make bench MANIFEST=FILE)) $(OPTIONS)

bench-width: $(VENV)/installed  ## Time every call on small and large inputs
	$(BIN)/python -m benchmarks.width

bench-accuracy: $(VENV)/installed  ## Score the recipes on SETS: manifests, folders or a TOML file
	$(BIN)/python -m benchmarks.accuracy $(SETS) $(OPTIONS)

clean:
	rm -rf $(VENV) $(BENCH) node_modules .demo dist

node_modules: package-lock.json
	npm ci --silent
	touch $@

$(BENCH)/installed: pyproject.toml requirements.lock benchmarks/requirements.txt
	$(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/pip install --quiet -r requirements.lock -r benchmarks/requirements.txt -e .
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(VENV)/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--requirements requirements.lock --editable .
	touch $@
