"""What a release pickled opens whole, and gives the answers that it gave then."""

import pickle
import subprocess
import sys
from pathlib import Path

from tests.stored.answers import plain
from tests.stored.archive import INDEX, assert_tells, each_object, opened

# Format 1's private modules are hidden once their live code has been imported, as if it had moved.
AFTER_A_MOVE = """
import pickle, sys, zipfile
import bpoe
from bpoe._stored.format_1 import provide_former_names

error = bpoe.SolverError
for name in "_labels", "_pieces", "optimize._solver", "optimize._solver.search":
    sys.modules.pop(f"bpoe.{name}", None)
vars(sys.modules["bpoe._inputs"]).pop("Samples")
sys.modules["bpoe"].__path__ = sys.modules["bpoe.optimize"].__path__ = []
provide_former_names()
with zipfile.ZipFile(sys.argv[1]) as archive:
    loaded = {name: pickle.loads(archive.read(name)) for name in sys.argv[2:]}
assert not hasattr(sys.modules["bpoe._pieces"], "__file__")
sys.stdout.buffer.write(pickle.dumps(loaded))
"""


@each_object
def test_it_gives_its_answers(name):
    assert_tells(plain(opened(name)), INDEX["answers"][name])


@each_object
def test_it_gives_them_when_stored_again(name):
    assert_tells(plain(pickle.loads(pickle.dumps(opened(name)))), INDEX["answers"][name])


def test_it_opens_once_the_private_classes_that_it_names_are_gone():
    names = "Rolling, chunked polars frame", "Empirical, polars frame", "SolverError"
    command = [sys.executable, "-c", AFTER_A_MOVE, Path(__file__).with_name("0.2.0.zip"), *names]
    loaded = pickle.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for name in names:
        assert_tells(plain(loaded[name]), INDEX["answers"][name])
