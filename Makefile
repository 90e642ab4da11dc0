PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test docs

demo: .venv/.installed
	$(BIN)/relufit fit examples/pumps.csv --target efficiency -o model.npz

test: .venv/.installed
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile -q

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
