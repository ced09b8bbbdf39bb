# Every target builds the environment that it needs. It takes Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# Benchmarks must use the processor's own matrix kernels.
MEASURE := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m

.PHONY: demo test lint bench soak

demo: $(VENV)/has-plain
	$(BIN)/nirscene demo

test: $(VENV)/has-test $(VENV)/has-picamera2
	$(BIN)/pytest -n auto $(PYTEST_ARGS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-benchmark
	$(MEASURE) benchmarks.compare

soak: $(VENV)/has-test
	$(MEASURE) benchmarks.soak
	$(MEASURE) benchmarks.rig

$(VENV)/has-plain: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

# Only its signatures are read, and its dependencies need a Pi.
$(VENV)/has-picamera2: $(VENV)/has-plain
	$(BIN)/pip install --quiet --no-deps picamera2
	touch $@

$(VENV)/has-%: $(VENV)/has-plain
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
