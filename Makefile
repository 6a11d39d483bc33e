PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: quick install test lint figures gpu-check

# Every table and figure at the quick scale, in results/quick.
quick: $(INSTALLED)
	$(BIN)/learning-capacity run --scale quick

install: $(INSTALLED)

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

# Redraw figures/ from the numbers committed in it: no training, no data.
figures: $(INSTALLED)
	$(BIN)/python scripts/redraw.py figures

# Installs nothing: it runs on a bare GPU node, with .venv if there is one and else with $(PYTHON).
gpu-check: RUN = PYTHONPATH=src $(firstword $(wildcard $(BIN)/python) $(PYTHON))
gpu-check:
	$(RUN) -c "from learning_capacity.learners.networks.devices import resolve_device; resolve_device('cuda')"
	$(RUN) -m pytest tests/gpu tests/learners/test_stacked.py -k "test_on_gpu or cuda"
	$(RUN) benchmarks/training_speed.py --device cuda

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11 or later is needed: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[torch,dev]"
	touch $@
