PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.synced
	$(BIN)/stainwatch demo $(if $(PORT),--port $(PORT))

test: .venv/.synced
	$(BIN)/pytest -n auto --dist worksteal $(PYTEST_FLAGS)

lint: .venv/.synced
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.synced: pyproject.toml uv.lock | $(BIN)/uv
	$(BIN)/uv sync --locked --compile-bytecode --python $(BIN)/python
	touch $@
