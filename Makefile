PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install peers

demo: .venv/installed
	$(BIN)/clan demo

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

# For benchmarks alone. Each goes in a folder of its own, since they need other versions of our libraries.
peers: | $(BIN)/pip
	$(BIN)/pip install --quiet --upgrade --target .peers/bentoml bentoml==1.4.40
	$(BIN)/pip install --quiet --upgrade --target .peers/litserve litserve==0.2.19
	$(BIN)/pip install --quiet --upgrade --target .peers/quix quixstreams==3.28.1

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed
