BIN := .venv/bin
PYTHON ?= python3

.PHONY: demo test quick lint bench chaos record lock

demo: .venv/.installed
	$(BIN)/firstfive demo $(if $(CONTEXT),--context $(CONTEXT))

test: lint
	tests/system-packages.sh
	$(BIN)/pytest -n 3 --dist loadfile

quick: .venv/.installed
	$(BIN)/pytest -q -m "not slow"

lint: .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed
	$(BIN)/python -m tests.benchmarks $(ONLY)

chaos: .venv/.installed
	$(BIN)/pytest tests/deploy/test_replicas.py::test_chaos --full -s

# After a check starts to read something new.
record: .venv/.installed
	$(BIN)/pytest tests/diagnosis/test_incidents.py::test_live --record

lock: .venv/.installed
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate --extra dev -c requirements.txt pyproject.toml -o requirements-dev.txt

.venv/.installed: pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit("firstfive needs Python 3.11 or later. Try: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	@echo "Installing into .venv (first run only)"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install -q uv
	@$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -r requirements-dev.txt -e .
	@touch $@
