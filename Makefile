PYTHON ?= python3
BIN := .venv/bin

INSTALL := python -m uv pip install --quiet --compile-bytecode
PYTEST := pytest -n auto --maxprocesses 4 --dist worksteal -m "not gpu"

.PHONY: demo test check-gpu gpu-kit test-gpu test-lowest test-newest lint docs

demo: .venv/installed
	$(BIN)/python experiments/demo.py

test: .venv/installed-test
	$(BIN)/python -m compileall -q ladder
	$(BIN)/$(PYTEST)

check-gpu:
	$(PYTHON) experiments/check_gpu.py $(ARGS)

test-gpu:
	$(PYTHON) experiments/check_gpu.py reference devices

gpu-kit: .venv/installed-test
	$(BIN)/python experiments/gpu_kit.py $(if $(MNIST),--mnist $(MNIST))

test-lowest:
	python3.11 -m venv --clear .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet uv
	.venv-lowest/bin/$(INSTALL) --resolution lowest-direct --editable ".[test]"
	.venv-lowest/bin/$(PYTEST)

test-newest:
	python3.13 -m venv --clear .venv-newest
	.venv-newest/bin/python -m pip install --quiet uv
	.venv-newest/bin/$(INSTALL) --editable ".[test]"
	.venv-newest/bin/$(PYTEST)

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/installed-docs
	$(BIN)/zensical build --strict --clean

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/$(INSTALL) --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/uv
	$(BIN)/$(INSTALL) --editable ".[$*]"
	touch $@
