# Needs only Python 3.11+ and make: each target installs what it uses, into .tools and .venv.
PYTHON ?= python3
UV ?= .tools/bin/uv
KILLS ?= 400
BIN := .venv/bin
# --inexact keeps the groups that other targets installed.
SYNC := $(UV) sync --locked --inexact --quiet
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup
PARTS := $(patsubst .ci/parts/%.sh,part-%,$(wildcard .ci/parts/*.sh))

.PHONY: demo test test-heavy test-versions parts $(PARTS) faults fuzz lint bench recall dev

demo: $(UV)
	$(SYNC) --no-dev
	$(BIN)/sitelore demo $(ARGS)

test: dev
	$(PYTEST) $(ARGS)

# With a real browser, model server, coding agent, site and cluster, which `parts` installs.
test-heavy: dev parts
	UV=$(abspath $(UV)) $(PYTEST) -m heavy $(ARGS)

# The lowest versions that we allow, the newest Python, and the packages that users have beside us.
test-versions: $(UV)
	UV=$(abspath $(UV)) sh .ci/versions.sh

parts: $(PARTS)

# With --jobs they install side by side, but for those that share apt or micromamba.
$(PARTS): part-%: $(UV)
	UV=$(abspath $(UV)) sh .ci/parts/$*.sh
part-browser-mcp: part-chromium
part-codex: part-browser-mcp
part-gitea: part-llama
part-opensearch: part-gitea

# Kills, a crowd, a full disk and rot. Needs Linux, to mount a small disk that nothing else sees.
faults: dev
	KILLS=$(KILLS) unshare --map-root-user --mount $(BIN)/pytest -m soak -rP $(ARGS)

fuzz: dev
	$(BIN)/python -m tests.fuzzing $(ARGS)

lint: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# On longruns where that is at hand, since it is the nearest to real use.
bench: ARGS ?= $(wildcard ../shared/longruns)
bench: $(UV)
	$(SYNC) --group benchmarks
	$(BIN)/python -m benchmarks.speed $(ARGS)

recall: $(UV)
	$(SYNC) --group benchmarks
	$(BIN)/python -m benchmarks.recall $(ARGS)

dev: $(UV)
	$(SYNC) --all-extras

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet 'uv>=0.13,<0.14'
