"""Rows that live in a dask array. Each chunk goes through `Rows`, and the answers are merged.

The matrix stays where dask keeps it. The client holds the vectors with an entry for each row, and
sends each chunk its part of them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import dask
import numpy as np
from numpy.typing import NDArray

from bpoe._core.types import Floats, Indices, Mask, Matrix
from bpoe._inputs.numbers import as_numbers
from bpoe._solver.data.rows import Draw, Rows, Sample, Scan, bulk, column_sums

_PROBE = 1000  # rows
_LEAST_DRAWN = 32  # from each chunk
_MOST_GATHERED = 1 << 25  # entries


class _TwoValued(NamedTuple):
    """A vector in one bit an entry. Signs, and most weights and offsets, are such."""

    values: NDArray[Any]
    bits: NDArray[np.uint8]
    length: int


def _packed(vector: NDArray[Any]) -> _TwoValued | NDArray[Any]:
    values = np.array([vector.min(), vector.max()])
    is_high = vector == values[1]
    if not (is_high | (vector == values[0])).all():
        return np.ascontiguousarray(vector)
    return _TwoValued(values, np.packbits(is_high), len(vector))


def _unpacked(vector: _TwoValued | NDArray[Any]) -> NDArray[Any]:
    if isinstance(vector, np.ndarray):
        return vector
    if vector.values[0] == vector.values[1]:
        return np.full(vector.length, vector.values[0])
    return vector.values.take(np.unpackbits(vector.bits, count=vector.length))


class _Task(NamedTuple):
    """What to do with a chunk: ``job(rows, *its own vectors, *arguments)``."""

    job: Callable[..., Any]
    vectors: list[Any]
    statistics: tuple[Floats, ...]
    arguments: tuple[Any, ...]

    def __call__(self, block: Matrix) -> tuple[bytes, Any]:
        """Returns a mark of the chunk's content, and the job's answer."""
        weight, sign, offset, *own = map(_unpacked, self.vectors)
        matrix = np.ascontiguousarray(as_numbers(block, "a chunk"), dtype=np.float64)
        rows = Rows(matrix, weight, sign, offset, *self.statistics)
        return matrix[[0, -1]].tobytes(), self.job(rows, *own, *self.arguments)


@dataclass(frozen=True)
class ChunkedRows(Rows):
    """`matrix` is a dask array as `whole_rows` returns it."""

    marks: list[bytes] = field(default_factory=list)
    is_dense: ClassVar[bool] = True  # type: ignore[misc]

    @staticmethod
    def filled(height: int, value: np.generic) -> NDArray[Any]:
        return np.broadcast_to(value, height)

    @property
    def most_drawn(self) -> int:
        return _MOST_GATHERED // self.shape[1]

    @property
    def probe(self) -> Matrix:
        return self.pilot(_PROBE).sample.matrix

    def measure(self, centred: bool) -> tuple[Floats, Floats, Floats]:
        first = next(k for k, part in enumerate(self._parts) if self.weight[part].any())
        task = self._task(first, _bulk, (), (centred,))
        centre, typical = dask.delayed(task.__call__)(self._blocks[first]).compute()[1]
        return centre, typical, np.sum(self._map(_column_sums, centre), axis=0)

    def columns(self, kept: Indices) -> Self:
        return replace(self, matrix=self.matrix[:, kept], marks=[], **self._statistics(kept))

    def take(self, position: Indices) -> Matrix:
        chosen = np.zeros(self.shape[0], bool)
        chosen[position] = True
        rows = np.concatenate(self._map(_chosen, own=(chosen,)))
        return rows[np.unique(position, return_inverse=True)[1]]

    def pull_and_terms(self, shares: Floats) -> Floats:
        return np.sum(self._map(Rows.pull_and_terms, own=(shares,)), axis=0)

    def project(self, w: Floats) -> Floats:
        return np.concatenate(self._map(Rows.project, w))

    def gram(self, units: Floats, weight: Floats) -> Floats:
        return np.sum(self._map(_gram, units, own=(weight,)), axis=0)

    def scan(self, coefficients: Floats, draw: Draw) -> Scan:
        return self._merged(self._map(_scan, coefficients, draw, self.shape[0]))

    def pilot(self, size: int) -> Scan:
        return self._merged(self._map(_pilot, size, self.shape[0]))

    @cached_property
    def _parts(self) -> list[slice]:
        ends = np.cumsum(self.matrix.chunks[0]).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    @cached_property
    def _blocks(self) -> list[Any]:
        return list(self.matrix.to_delayed().ravel())

    @cached_property
    def _vectors(self) -> list[list[Any]]:
        vectors = self.weight, self.sign, self.offset
        return [[_packed(vector[part]) for vector in vectors] for part in self._parts]

    def _task(
        self, k: int, job: Callable[..., Any], own: tuple[Floats, ...], arguments: tuple[Any, ...]
    ) -> _Task:
        vectors = self._vectors[k] + [_packed(vector[self._parts[k]]) for vector in own]
        return _Task(job, vectors, (self.centre, self.spread, self.size, self.sums), arguments)

    def _map(self, job: Callable[..., Any], *arguments: Any, own: tuple[Floats, ...] = ()) -> Any:
        """One pass: each chunk's answer, in order. `own` vectors are split as the rows are."""
        tasks = [
            dask.delayed(self._task(k, job, own, arguments).__call__, pure=False)(block)
            for k, block in enumerate(self._blocks)
        ]
        marks, answers = zip(*dask.compute(*tasks), strict=True)
        if self.marks and self.marks != list(marks):
            raise ValueError(
                "The dask array gave different values on two passes, and must give the same. "
                "Seed its random numbers, or persist it."
            )
        self.marks[:] = marks
        return answers

    def _merged(self, scans: list[Scan]) -> Scan:
        """Each chunk is a stratum of the sample."""
        samples = [
            scan.sample._replace(position=scan.sample.position + part.start)
            for scan, part in zip(scans, self._parts, strict=True)
        ]
        return Scan(
            sum(scan.value for scan in scans),
            np.sum([scan.gradient for scan in scans], axis=0),
            np.concatenate([_unpacked(scan.active) for scan in scans]),
            Sample(*map(np.concatenate, zip(*samples, strict=True))),
        )


def _bulk(rows: Rows, centred: bool) -> tuple[Floats, Floats]:
    return bulk(rows.matrix, rows.weight, centred)


def _column_sums(rows: Rows, centre: Floats) -> Floats:
    return column_sums(rows.matrix, rows.weight, rows.sign, centre)


def _chosen(rows: Rows, chosen: Mask) -> Matrix:
    return rows.matrix[chosen]


def _gram(rows: Rows, weight: Floats, units: Floats) -> Floats:
    return rows.gram(units, weight)


def _quota(rows: Rows, size: int, height: int) -> int:
    return max(-(-size * rows.shape[0] // height), _LEAST_DRAWN)


def _scan(rows: Rows, coefficients: Floats, draw: Draw, height: int) -> Scan:
    return _light(rows.scan(coefficients, draw._replace(size=_quota(rows, draw.size, height))))


def _pilot(rows: Rows, size: int, height: int) -> Scan:
    return _light(rows.pilot(_quota(rows, size, height)))


def _light(scan: Scan) -> Scan:
    """A scan that is cheap to send."""
    return scan._replace(active=_packed(scan.active))  # type: ignore[arg-type]
