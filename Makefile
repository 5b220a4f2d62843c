# Needs only Python 3.11+ and make: each target installs what it uses, into .tools and .venv.
PYTHON ?= python3
UV ?= .tools/bin/uv
BIN := .venv/bin
# --inexact keeps the groups that other targets installed.
SYNC := $(UV) sync --locked --inexact --quiet

.PHONY: demo test test-heavy lint bench recall dev

demo: $(UV)
	$(SYNC) --no-dev
	$(BIN)/sitelore demo $(ARGS)

test: dev
	$(BIN)/pytest $(ARGS)

# Downloads the embedding model, and installs the package from a wheel and from git.
test-heavy: dev
	UV=$(abspath $(UV)) $(BIN)/pytest -m heavy $(ARGS)

lint: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(UV)
	$(SYNC) --group benchmarks
	$(BIN)/python -m benchmarks.speed $(ARGS)

recall: $(UV)
	$(SYNC) --group benchmarks
	$(BIN)/python -m benchmarks.recall $(ARGS)

dev: $(UV)
	$(SYNC)

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet 'uv>=0.13,<0.14'
