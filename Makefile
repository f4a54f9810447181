# Each target builds the virtual environment it needs. ARGS goes to pytest or to the benchmarks.
PYTHON ?= python3

.PHONY: demo test lint bench docs install-check

demo: .venv-demo/ready
	.venv-demo/bin/python examples/demo.py

test: .venv-dev/ready
	.venv-dev/bin/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: .venv-dev/ready
	.venv-dev/bin/ruff check
	.venv-dev/bin/ruff format --check
	.venv-dev/bin/mypy

bench: .venv-bench/ready
	.venv-bench/bin/python -m benchmarks $(ARGS)

docs: .venv-docs/ready
	.venv-docs/bin/mkdocs build --strict

install-check: .venv-dev/ready
	.ci/install-check .venv-dev/bin/python

.venv-dev/ready: EXTRA = [dev]
.venv-bench/ready: EXTRA = [bench]
.venv-docs/ready: EXTRA = [docs]

.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --editable ".$(EXTRA)"
	touch $@
