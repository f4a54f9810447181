"""The objects that release 0.2.0 pickled, and their answers."""

import json
import pickle
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.version import Version

with zipfile.ZipFile(Path(__file__).with_name("0.2.0.zip")) as archive:
    STORED = {name: archive.read(name) for name in archive.namelist()}
INDEX = json.loads(STORED.pop("index.json"))

each_object = pytest.mark.parametrize("name", STORED)


def opened(name):
    for library in "pandas", "polars":
        is_older = Version(version(library)).major < Version(INDEX["made with"][library]).major
        if is_older and f"{library}.".encode() in STORED[name]:
            pytest.skip(f"{library} does not open what its later versions pickled")
    return pickle.loads(STORED[name])


def assert_tells(told, expected, where=""):
    """An object may tell more than it did, but nothing else."""
    if isinstance(expected, dict):
        for key, item in expected.items():
            assert_tells(told[key], item, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(told) == len(expected), where
        for place, item in enumerate(expected):
            assert_tells(told[place], item, f"{where}[{place}]")
    elif isinstance(expected, float):
        assert told == pytest.approx(expected, rel=1e-9, abs=1e-12, nan_ok=True), where
    else:
        assert told == expected, where
