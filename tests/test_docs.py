"""The manual's code, the examples and the docstrings' examples run as written."""

import doctest
import re
import runpy
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if PYTHON_BLOCK.search(page.read_text(encoding="utf-8"))
]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted([*ROOT.glob("bpoe/**/*.py"), *ROOT.glob("svm/**/*.py")])
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page, monkeypatch):
    monkeypatch.setattr(plt, "show", plt.close)
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in PYTHON_BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # tracebacks give the page's lines
        exec(compile(padding + block[1], page, "exec"), namespace)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_runs(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("name", MODULES)
def test_docstrings_examples_print_what_they_show(name):
    module = import_module(name)
    # Public classes name their package as their module, so doctest would pass over them.
    members = [item for item in vars(module).values() if isinstance(item, type)]
    source = Path(module.__file__).read_text(encoding="utf-8")
    own = [cls for cls in members if f"class {cls.__name__}" in source and cls.__module__ != name]
    finder, runner = doctest.DocTestFinder(), doctest.DocTestRunner()
    tests = finder.find(module)
    tests += [test for cls in own for test in finder.find(cls, module=False, globs=vars(module))]
    for test in tests:
        runner.run(test)
    assert (runner.failures, runner.tries) == (0, source.count(">>> "))
