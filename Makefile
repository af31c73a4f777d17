PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
WHEEL_VENV := build/venv
PINNED := --quiet --disable-pip-version-check --constraint constraints.txt
# One more than two cores, since many tests wait.
WORKERS ?= 3
PYTEST = $(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder
# These run the whole daemon in real time.
SYSTEM_TESTS := tests/system tests/service

# The tests start hundreds of processes, and without bytecode each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-system test-all lint bench soak wheel

demo: $(INSTALLED)
	@$(BIN)/foveate demo $(ARGS)

test: $(INSTALLED)
	$(PYTEST) $(SYSTEM_TESTS:%=--ignore %) $(ARGS)

test-system: $(INSTALLED)
	$(PYTEST) $(or $(ARGS),$(SYSTEM_TESTS))

# Both, with the tests of the installed wheel. Its extra `systemd` needs gcc, pkg-config and libsystemd-dev.
test-all: wheel
	FOVEATE_INSTALLED=$(WHEEL_VENV) $(MAKE) test test-system

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	@for file in $(or $(ONLY:%=benchmarks/%.py),benchmarks/*.py); do \
		printf '\n== %s\n' $$file; $(BIN)/python $$file || exit 1; \
	done

soak: $(INSTALLED)
	PYTHONPATH=benchmarks $(BIN)/python benchmarks/scripts/soak.py $(ARGS)

wheel: $(WHEEL_VENV)/bin/python
	rm -rf build/lib dist
	$(WHEEL_VENV)/bin/pip wheel $(PINNED) --no-deps --wheel-dir dist .
	$(WHEEL_VENV)/bin/pip install $(PINNED) --force-reinstall --no-deps dist/*.whl
	$(WHEEL_VENV)/bin/pip install $(PINNED) "$$(echo dist/*.whl)[systemd]"

$(WHEEL_VENV)/bin/python:
	$(PYTHON) -m venv $(WHEEL_VENV)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(PINNED) --editable '.[dev]'
	@# Other people's VISCA client and ONVIF server, for the tests. Their dependencies would replace our OpenCV.
	$(BIN)/pip install $(PINNED) --no-deps visca-over-ip ipycam
	touch $@
