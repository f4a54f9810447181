"""Imports run one way. Lazy imports and those for type checkers count too."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "bpoe._stored",
    "bpoe._core",
    "bpoe._inputs",
    "bpoe._measures",
    "bpoe._statistics",
    "bpoe._solver",
    "bpoe.optimize",
    "bpoe.plot",
    "bpoe",
    "svm",
]
FACADES = ["bpoe._core", "bpoe._inputs", "bpoe._solver"]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("bpoe", "svm")
    for path in (ROOT / package).rglob("*.py")
}


def statements(module):
    nodes = ast.walk(ast.parse(FILES[module].read_text(encoding="utf-8")))
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


def imported_by(module):
    for node in statements(module):
        for alias in node.names:
            if isinstance(node, ast.Import):
                yield alias.name
            else:
                assert node.level == 0, f"{module} has a relative import"
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in FILES else node.module


IMPORTS = sorted({(a, b) for a in FILES for b in imported_by(a) if b in FILES and a != b})


def layer(module):
    return next(k for k, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}."))


def test_no_module_imports_from_a_higher_layer():
    assert [(a, b) for a, b in IMPORTS if layer(a) < layer(b)] == []


def test_the_files_and_subfolders_of_a_folder_form_no_cycle():
    """A subfolder counts as one, so this rules out cycles of folders as well as of modules."""
    graph = defaultdict(set)
    for pair in IMPORTS:
        a, b = ([*module.split("."), "__init__"] for module in pair)
        depth = next(k for k, (x, y) in enumerate(zip(a, b, strict=False), 1) if x != y)
        graph[".".join(a[:depth])].add(".".join(b[:depth]))
    assert len(list(TopologicalSorter(graph).static_order())) > len(LAYERS)  # or CycleError


def test_svm_has_at_most_four_ways_into_the_private_code_of_bpoe():
    ways = {b for a, b in IMPORTS if a.startswith("svm") and b.startswith("bpoe") and "._" in b}
    assert len(ways - set(FACADES)) <= 1, sorted(ways)


@pytest.mark.parametrize("name", ["bpoe", *FACADES])
def test_a_package_offers_what_it_tells_type_checkers(name):
    package = import_module(name)
    homes = {alias.name: node.module for node in statements(name) for alias in node.names}
    for offered in package.__all__:
        assert getattr(package, offered) is getattr(import_module(homes[offered]), offered)


def test_importing_bpoe_loads_no_heavy_library():
    code = "import sys, bpoe; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True, timeout=120)
    heavy = {"dask", "matplotlib", "pandas", "scipy.linalg", "scipy.sparse", "sklearn"}
    assert "bpoe" in loaded.split() and not heavy & set(loaded.split())


def test_importing_the_packages_needs_no_optional_library():
    blocked = "import sys; sys.modules.update(matplotlib=None, dask=None, pandas=None, polars=None)"
    subprocess.run([sys.executable, "-c", f"{blocked}; import svm, bpoe.optimize"], check=True)
