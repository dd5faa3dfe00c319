PYTHON ?= python3
BIN := .venv/bin
BENCH_PYTHON := $(BIN)/python
BENCHMARKS := commands together maze window training_speed frames window_features peers worlds grid_worlds tables table_loading table_window questions teaching arc arc_cells arc_speed arc_reach
# Not timings, and long.
TRIALS := ablation faults rounds soak

.PHONY: run test lint setup encoder animation check-install bench $(BENCHMARKS:%=bench-%) $(TRIALS:%=bench-%)

run: setup
	@$(BIN)/python -m desktop.platform_check
	@$(BIN)/lookahead

test: setup
	@QT_QPA_PLATFORM=offscreen $(BIN)/python -m desktop.platform_check
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed

# The tests of the bundled table model skip without it, since they download nothing themselves.
encoder: setup
	$(BIN)/python -c 'from agents.mapo.encoding.encoder_loading import fetch_encoder; from agents.mapo.settings import DEFAULT_TEXT_ENCODER; fetch_encoder(DEFAULT_TEXT_ENCODER)'

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev,cluster,minigrid]'
	@# For the conformance tests. It asks for plain pygame, which would overwrite pygame-ce.
	$(BIN)/python -m pip install --constraint constraints.txt --no-deps arcle
	@touch $@

animation: setup
	$(BIN)/python -m tests.readme_animation

check-install: setup
	$(BIN)/python -m tests.install

# One at a time: each needs the machine to itself. A missed target does not stop the rest.
.NOTPARALLEL:
bench:
	$(MAKE) --keep-going $(BENCHMARKS:%=bench-%)

$(BENCHMARKS:%=bench-%) $(TRIALS:%=bench-%): bench-%: setup
	$(BENCH_PYTHON) -m tests.benchmarks.$*

bench-peers bench-grid_worlds: .venv/peers-installed

.venv/peers-installed: .venv/installed
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[peers]'
	@touch $@

# jaxarc and sheeprl cannot be installed under the constraints, so they get an environment on top of the project's.
ARC_PEERS := .venv/arc-peers
SITE := -c 'import site; print(site.getsitepackages()[0])'

bench-arc_speed: $(ARC_PEERS)/installed
bench-arc_speed: BENCH_PYTHON := $(ARC_PEERS)/bin/python

$(ARC_PEERS)/installed: .venv/installed
	$(PYTHON) -m venv $(ARC_PEERS)
	$(BIN)/python $(SITE) > "$$($(ARC_PEERS)/bin/python $(SITE))/project.pth"
	@# sheeprl declares Python 3.13 at most, but the update that is timed runs on ours.
	$(ARC_PEERS)/bin/python -m pip install --ignore-requires-python jaxarc==1.0.3 sheeprl==0.8.4
	@touch $@
