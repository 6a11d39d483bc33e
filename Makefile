PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

CORE_TESTS := cli tables settings plots estimate/test_sigmoid.py learners/test_scikit.py \
	learners/test_named.py test_api.py test_metrics.py test_own_data.py test_store.py

.PHONY: quick install test test-lowest lint figures cifar10 gpu-check

# Every table and figure at the quick scale, in results/quick.
quick: $(INSTALLED)
	$(BIN)/learning-capacity run --scale quick --log results/quick/run.log

install: $(INSTALLED)

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

# The core's tests, on the lowest versions that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	$(PYTHON) scripts/maintenance/lowest_versions.py > .venv-lowest/requirements.txt
	.venv-lowest/bin/pip install --quiet --requirement .venv-lowest/requirements.txt hypothesis pytest pytest-xdist
	.venv-lowest/bin/pip install --quiet --no-deps --constraint constraints.txt snakemake-executor-plugin-slurm snakemake-executor-plugin-slurm-jobstep
	PYTHONPATH=$(CURDIR)/src OMP_NUM_THREADS=1 .venv-lowest/bin/pytest -n auto --maxprocesses 4 --dist loadfile \
		--disable-warnings $(addprefix tests/,$(CORE_TESTS))

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

# Redraw figures/ from the numbers committed in it: no training, no data.
figures: $(INSTALLED)
	$(BIN)/python scripts/maintenance/redraw.py figures

# On a machine with a GPU: train CIFAR-10 by the paper's recipe, and put it into figures/.
cifar10: $(INSTALLED)
	$(BIN)/learning-capacity run cifar10 --scale cpu --config docs/cifar10.yaml --log results/cpu/run.log
	cp results/cpu/numbers/cifar10/* figures/numbers/cifar10/
	$(MAKE) figures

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
