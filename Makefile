PYTHON ?= python3
VEILFACE_DATA ?= ../shared/data
export VEILFACE_DATA

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
TRAINING_DATA := $(VEILFACE_DATA)/train.csv \
	--extra-faces $(VEILFACE_DATA)/synthetic-faces --extra-faces $(VEILFACE_DATA)/utkface

.PHONY: demo test lint bench accuracy weights

demo: .venv/base-installed
	$(BIN)/veilface demo

test: .venv/dev-installed
	$(BIN)/pytest

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/base-installed
	$(BIN)/python benchmarks/speed.py

accuracy: .venv/dev-installed
	$(BIN)/veilface evaluate $(VEILFACE_DATA)/test.csv --out runs/evaluation
	$(BIN)/python benchmarks/faces.py
	$(BIN)/python benchmarks/irises.py
	$(BIN)/python benchmarks/surrogates.py

weights: .venv/dev-installed
	for network in face locator segmenter iris generator; do \
		$(BIN)/veilface train $$network $(TRAINING_DATA) || exit; \
	done
	$(BIN)/veilface train pack $(VEILFACE_DATA)/train.csv --run runs/default --out runs/pack

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@
