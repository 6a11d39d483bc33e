PYTHON ?= python3
DEVICE ?= cuda
BUDGET ?= 5m
BIN := .venv/bin
INSTALLED := .venv/installed

CORE_TESTS := cli tables settings plots estimate/test_sigmoid.py learners/test_scikit.py \
	learners/test_named.py test_api.py test_metrics.py test_own_data.py test_store.py

.PHONY: quick install test test-fast test-lowest lint docs figures verify cifar10 gpu-check

# Every table and figure at the quick scale, in results/quick.
quick: $(INSTALLED)
	$(BIN)/learning-capacity run --scale quick --log results/quick/run.log

install: $(INSTALLED)

# The tests start many processes, which need not each compile the package. The files keep the order
# that tests/conftest.py gives them.
test: $(INSTALLED)
	$(BIN)/python -m compileall -q src
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# For use while you work: all but the tests that are marked as slow.
test-fast: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile -m "not slow"

# The core's quick tests, on the lowest versions that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	$(PYTHON) scripts/maintenance/lowest_versions.py > .venv-lowest/requirements.txt
	.venv-lowest/bin/pip install --quiet --requirement .venv-lowest/requirements.txt hypothesis openpyxl pytest pytest-xdist
	.venv-lowest/bin/pip install --quiet --no-deps --constraint constraints.txt snakemake-executor-plugin-slurm snakemake-executor-plugin-slurm-jobstep
	PYTHONPATH=$(CURDIR)/src OMP_NUM_THREADS=1 .venv-lowest/bin/pytest -n auto --maxprocesses 4 --dist loadfile \
		-m "not slow" --disable-warnings $(addprefix tests/,$(CORE_TESTS))

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

# The manual as a site, in site/. It runs the gallery's examples, and fails on a broken link.
docs: $(INSTALLED)
	$(BIN)/mkdocs build

# Redraw figures/ from the numbers committed in it: no training, no data.
figures: $(INSTALLED)
	$(BIN)/python scripts/maintenance/redraw.py figures

# Train a sample of the committed models again.
verify: $(INSTALLED)
	$(BIN)/learning-capacity verify figures --budget $(BUDGET)

# On a machine with a GPU: train CIFAR-10 at all the paper's sizes, and put it into figures/.
cifar10: $(INSTALLED)
	$(BIN)/learning-capacity run --scale cpu --config docs/cifar10.yaml --record figures --log results/cpu/run.log

# Installs nothing: it runs on a bare GPU node, with .venv if there is one and else with $(PYTHON).
# With DEVICE=cpu, the same steps check that the check still works.
gpu-check: RUN = OMP_NUM_THREADS=1 PYTHONPATH=src $(firstword $(wildcard $(BIN)/python) $(PYTHON))
gpu-check:
	$(RUN) -c "from learning_capacity.learners.networks.devices import resolve_device; resolve_device('$(DEVICE)')"
	$(RUN) -m pytest tests/gpu tests/learners/test_stacked.py -k "test_on_gpu or cuda"
	$(RUN) benchmarks/training_speed.py --device $(DEVICE) $(if $(filter cpu,$(DEVICE)),--brief)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11 or later is needed: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[torch,embed,dev]"
	touch $@
