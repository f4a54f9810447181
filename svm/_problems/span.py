"""The directions along which the rows vary. A normal outside them would classify nothing.

A point is a normal in whitened coordinates, where its length is the deviation of its scores.
Normals, points and slopes come singly, or as the rows of a matrix.
"""

from svm._problems.narrow_span import Span
from svm._problems.training import TrainingData
from svm._problems.wide_span import WideSpan


def span_of(training: TrainingData) -> Span | WideSpan:
    height, width = training.rows.shape
    return WideSpan(training) if width > 2 * height else Span(training)
