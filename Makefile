PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-gpu lint

demo: .venv/installed
	$(BIN)/python experiments/demo.py

test: .venv/installed-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m "not gpu"

test-gpu: .venv/installed-test
	XLA_FLAGS=--xla_gpu_deterministic_ops=true $(BIN)/pytest -m gpu -s

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
