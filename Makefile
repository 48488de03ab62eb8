PYTHON ?= python3
BIN := .venv/bin
IN_PARALLEL := -n auto --dist worksteal

.PHONY: demo test coverage lint

demo: .venv/.synced
	$(BIN)/stainwatch demo $(if $(PORT),--port $(PORT))

test: .venv/.synced
	$(BIN)/pytest $(IN_PARALLEL) $(PYTEST_FLAGS)

# `-p tests` imports that package early: under SlipCover, pytest would load it as a plain module.
coverage: .venv/.synced
	$(BIN)/python -m slipcover -m pytest -p tests $(IN_PARALLEL) $(PYTEST_FLAGS)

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
