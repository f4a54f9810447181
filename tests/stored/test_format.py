"""What a new pickle holds."""

import copy
import io
import pickle
from importlib import import_module

import pytest

import bpoe
import svm
from bpoe._stored import FORMAT, Stored
from tests.stored import make
from tests.stored.answers import plain
from tests.stored.archive import assert_tells, each_object, opened

PUBLIC = {
    value
    for package in map(import_module, ["bpoe", "bpoe.optimize", "svm"])
    for name in getattr(package, "__all__", ())
    if isinstance(value := getattr(package, name), type)
}


class OnlyPublic(pickle.Unpickler):
    def find_class(self, module, name):
        found = super().find_class(module, name)
        if module.split(".")[0] in ("bpoe", "svm"):
            assert found in PUBLIC and "._" not in module, f"{module}.{name} is private"
        return found


def reopened(value):
    return OnlyPublic(io.BytesIO(pickle.dumps(value))).load()


@pytest.mark.parametrize("kind", make.KINDS)
def test_a_new_pickle_names_only_public_classes_and_gives_the_same_answers(kind):
    for name, value in kind():
        assert_tells(plain(reopened(value)), plain(value), name)


@each_object
def test_an_old_pickle_leaves_no_private_name_behind(name):
    value = opened(name)
    assert type(reopened(value)) is type(value)


@pytest.mark.parametrize("cls", sorted(PUBLIC, key=repr))
def test_every_public_class_with_state_has_a_format(cls):
    assert issubclass(cls, Stored | tuple)
    assert "._" not in cls.__module__


@pytest.mark.parametrize(
    "value",
    [
        bpoe.Tail(0.1, 3.0, 2.0, 2.0),
        bpoe.rolling([1.0, 2.0], 2),
        bpoe.InfeasibleError("the reason"),
        svm.ECSVM(),
        svm.StreamingECSVM(0.1),
        svm.KernelEigenmap(2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_later_format_is_refused_with_the_remedy(value, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("bpoe._stored.FORMAT", FORMAT + 1)
        stored = pickle.dumps(value)
    message = f"{type(value).__name__} was pickled by a later release.*Upgrade bpoe"
    with pytest.raises(ValueError, match=message):
        pickle.loads(stored)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, reopened])
def test_storing_leaves_no_trace_on_either_object(duplicate):
    for value in svm.ECSVM(0.1).fit(make.X, make.Y), bpoe.rolling(make.FRAME, 3):
        kinds = {name: type(part) for name, part in vars(value).items()}
        for each in duplicate(value), value:
            assert {name: type(part) for name, part in vars(each).items()} == kinds
