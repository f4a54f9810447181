"""What a release pickled opens whole, and gives the answers that it gave then."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.utils.class_weight import compute_sample_weight

import bpoe
import svm
from tests.stored.answers import labels, plain, rows
from tests.stored.archive import INDEX, assert_tells, each_object, opened

IN_A_NEW_PROCESS = """
import pickle, sys, zipfile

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
    command = [
        sys.executable,
        "-c",
        IN_A_NEW_PROCESS,
        Path(__file__).with_name("0.2.0.zip"),
        *names,
    ]
    loaded = pickle.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for name in names:
        assert_tells(plain(loaded[name]), INDEX["answers"][name])


@pytest.mark.parametrize(
    ("name", "class_weight", "cut"),
    [
        ("ECSVM, linear", [1, 1], 0),
        ("ECSVM, class weights", [1, 2], 0),
        ("NuSVM, three classes", [1, 1, 1], [0, 0, 0]),
        ("StreamingECSVM, three classes", [1, 1, 2], [0, 0, 0]),
    ],
)
def test_a_classifier_gains_the_weights_and_the_cut_that_it_used(name, class_weight, cut):
    model = opened(name)
    assert plain([model.class_weight_, model.cut_]) == [class_weight, cut]


@pytest.mark.parametrize("name", ["ECSVM, linear", "ECSVM, balanced", "SoftMarginSVM, kernel"])
def test_a_classifier_is_read_as_it_was_fitted(name):
    model, X = opened(name), rows(60)
    reading = svm.explain(model, X, labels(X))
    weight = compute_sample_weight(model.class_weight, labels(X))
    losses = svm.normalized_losses(model, X, labels(X))
    assert bpoe.bpoe(losses, reading.threshold, sample_weight=weight) == pytest.approx(
        model.bpoe_, rel=1e-4
    )
    twin = svm.equivalent(model, svm.ECSVM).fit(X, labels(X))
    assert twin.bpoe_ == pytest.approx(model.bpoe_, rel=1e-4)


def test_a_classifier_starts_warm():
    model, X = opened("ECSVM, class weights").set_params(warm_start=True), rows(60)
    before = model.bpoe_
    assert model.fit(X, model.classes_[labels(X)]).bpoe_ == pytest.approx(before)


def test_a_stream_goes_on_with_the_rows_that_it_kept():
    model, X = opened("StreamingECSVM, mid-stream"), rows(210)
    model.partial_fit(X[200:], labels(X[200:]))
    assert model.bpoe_ == pytest.approx(svm.ECSVM(0.1).fit(X, labels(X)).bpoe_, rel=1e-4)
