# Each target builds the virtual environment it needs. ARGS goes to the program that it runs.
PYTHON ?= python3
# What the tests run on: dev ($(PYTHON) and what pip picks for it), newest or oldest.
DEPS = dev

.PHONY: demo test fuzz lint bench docs install-check

demo: .venv-demo/ready
	.venv-demo/bin/python examples/demo.py

test: .venv-$(DEPS)/ready
	.venv-$(DEPS)/bin/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

fuzz: .venv-$(DEPS)/ready
	.venv-$(DEPS)/bin/python -m tests.fuzz $(ARGS)

lint: .venv-dev/ready
	.venv-dev/bin/ruff check
	.venv-dev/bin/ruff format --check
	.venv-dev/bin/mypy

bench: .venv-bench/ready
	.venv-bench/bin/python -m benchmarks $(ARGS)

docs: .venv-docs/ready
	.venv-docs/bin/mkdocs build --strict $(ARGS)

install-check: .venv-dev/ready
	.ci/install-check .venv-dev/bin/python

.venv-dev/ready: EXTRA = [dev]
.venv-bench/ready: EXTRA = [bench]
.venv-docs/ready: EXTRA = [docs]

.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --editable ".$(EXTRA)"
	touch $@

.venv-newest/ready: VERSION = 3.13
.venv-newest/ready: RESOLUTION = highest
.venv-oldest/ready: VERSION = 3.11
.venv-oldest/ready: RESOLUTION = lowest-direct

# uv finds or downloads that version of Python. pyenv shows it only the version that is selected.
.venv-newest/ready .venv-oldest/ready: pyproject.toml .venv-uv/ready
	PYENV_VERSION=$(VERSION) .venv-uv/bin/uv venv --quiet --clear --python $(VERSION) $(@D)
	.venv-uv/bin/uv pip install --quiet --python $(@D) --resolution $(RESOLUTION) --editable ".[dev]"
	touch $@

.venv-uv/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check "uv>=0.8"
	touch $@
