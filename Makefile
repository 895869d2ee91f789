PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
RUNS := $(VENV)/.runs
READY := $(VENV)/.installed

.PHONY: run test install lint bench reference lock

run: $(RUNS)
	@$(BIN)/hardsight

test: $(READY)
	$(BIN)/pytest

install: $(READY)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.trees

reference: $(READY)
	HARDSIGHT_ARTIFACTS=build/studies $(BIN)/python -m core.studies.running.reference

lock:  # needs uv
	uv pip compile pyproject.toml --universal --python-version 3.11 --extra dev --extra cluster \
		--extra pcap --extra models --no-annotate --no-header --quiet --output-file requirements.txt

# What the dashboard needs, with the readers of captures and of users' models.
$(RUNS): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 14) else "The pinned versions need Python 3.11 to 3.13: try make PYTHON=python3.13")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint requirements.txt --editable '.[models,pcap]'
	touch $@

# Also the linters, the tests' tools and Dask.
$(READY): $(RUNS)
	$(BIN)/pip install --requirement requirements.txt
	touch $@
