# Every target builds the environment that it needs. It takes Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
# Which set of tested versions in deploy/versions to install.
VERSIONS ?= newest
BIN := $(abspath $(VENV))/bin
PINS := deploy/versions/$(VERSIONS).txt
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints $(PINS)
# Benchmarks must use the processor's own matrix kernels.
MEASURE := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m

.PHONY: demo test lint bench soak versions

demo: $(VENV)/has-plain
	$(BIN)/nirscene demo

# A test runs on each core, so more threads for matrices would only wait for one another.
test: $(VENV)/has-test $(VENV)/has-picamera2
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal $(PYTEST_ARGS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-benchmark
	$(MEASURE) benchmarks.suite
	$(MEASURE) benchmarks.compare

soak: $(VENV)/has-test
	$(MEASURE) benchmarks.soak
	$(MEASURE) benchmarks.rig

versions: $(VENV)/has-uv
	PATH="$(BIN):$$PATH" deploy/versions/refresh

$(VENV)/has-uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet 'uv>=0.14,<0.15'
	touch $@

$(VENV)/has-plain: $(VENV)/has-uv pyproject.toml $(PINS)
	$(INSTALL) --editable .
	touch $@

$(VENV)/has-test $(VENV)/has-lint: $(VENV)/has-%: $(VENV)/has-plain
	$(INSTALL) --editable '.[$*]'
	touch $@

# By pip, whose settings may name a nearer or smaller copy of torch's gigabytes.
$(VENV)/has-fused $(VENV)/has-benchmark: $(VENV)/has-%: $(VENV)/has-plain
	$(BIN)/pip install --quiet --no-compile --constraint $(PINS) --editable '.[$*]'
	touch $@

# Only its signatures are read, and its dependencies need a Pi.
$(VENV)/has-picamera2: $(VENV)/has-plain
	$(INSTALL) --no-deps picamera2==0.3.38
	touch $@
