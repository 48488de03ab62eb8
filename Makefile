# A command that succeeds if $(1) is a Python that can run Stainwatch.
new_enough = $(1) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHONS := python3 python3.14 python3.13 python3.12 python3.11
PYTHON ?= $(shell for one in $(PYTHONS); do $(call new_enough,$$one) && echo $$one && break; done)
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

# An environment that is unfinished, or was made with too old a Python, is made again.
.PHONY: environment
environment:
	@$(call new_enough,$(or $(PYTHON),false)) || \
		{ echo "Stainwatch needs Python 3.11 or newer. Name one: make PYTHON=/path/to/python3.12" >&2; exit 1; }
	@$(call new_enough,$(BIN)/python) || rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

IS_USABLE := $(shell test -x $(BIN)/uv && $(call new_enough,$(BIN)/python) && echo yes)

.venv/.synced: pyproject.toml uv.lock $(if $(IS_USABLE),,environment)
	$(BIN)/uv sync --locked --compile-bytecode --python $(BIN)/python
	touch $@
