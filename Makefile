PYTHON ?= python3
BIN := .venv/bin
PYTEST_OPTIONS := -n auto --maxprocesses 4 --dist loadfile -q
# The tests that lean most on other libraries: the reader, the commands, the estimators, the solver.
CORE_TESTS := $(addprefix tests/,tables network cli estimators/test_relu_regressor.py deploy/test_optimization.py deploy/test_importing.py)

# Tests start many processes, which would otherwise each compile every library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-floors docs

demo: .venv/.installed
	$(BIN)/relufit fit examples/pumps.csv --target efficiency -o model.npz

test: .venv/.installed
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest $(PYTEST_OPTIONS)

# Each dependency at the oldest release that pyproject.toml allows. Nothing optional is installed.
# scikit-learn 1.6 cannot import its estimator checks beside array-api-compat without that variable.
test-floors:
	$(PYTHON) -m venv --clear build/floors
	$(PYTHON) .ci/floors.py > build/floors/pins.txt
	build/floors/bin/python -m pip install --quiet --no-compile -c build/floors/pins.txt -e ".[test]"
	SCIPY_ARRAY_API=1 build/floors/bin/python -m pytest $(PYTEST_OPTIONS) $(CORE_TESTS)

# Strictly: a dead link, a page that is not in docs/index.md or a malformed docstring fails the build.
docs: .venv/.docs
	$(BIN)/python -m sphinx --quiet --fresh-env --fail-on-warning docs build/docs
	@echo "Open build/docs/index.html"

.venv/.docs: .venv/.installed
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[docs]"
	touch $@

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[test]"
	touch $@
