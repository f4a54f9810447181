"""From scipy's distribution objects to laws in standard form."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from bpoe._core.types import Floats, Mask
from bpoe._measures.distributions.closed_forms import FORMS, ClosedForm
from bpoe._measures.distributions.law import Law, Source
from bpoe._measures.distributions.table import inexact
from bpoe._measures.distributions.tabulated import Continuous, Lattice, Listed

_FAMILIES = (stats.rv_continuous, stats.rv_discrete)
# The table would refuse these too, but only after minutes: the stable law's density drops to 0 in
# its tails, and the other's is a finite difference.
_INEXACT = (type(stats.levy_stable), type(stats.kstwo))


class Batch(NamedTuple):
    """An array of distributions: each law, with the entries that shift and scale it."""

    loc: Floats
    scale: Floats
    laws: Iterable[tuple[Law, Mask]]


def read_distribution(given: Any) -> Batch:
    """Check a frozen distribution, a family that needs no parameters, or a random variable."""
    if isinstance(given, _FAMILIES):
        if given.shapes:
            raise TypeError(
                f"losses must be a frozen distribution: call {given.name}({given.shapes}) with "
                "values for its parameters"
            )
        return _read_frozen(given, (), {})
    if isinstance(getattr(given, "dist", None), _FAMILIES):
        return _read_frozen(given.dist, given.args, given.kwds)
    if hasattr(given, "iccdf"):
        return Batch(np.zeros(()), np.ones(()), [(_random_variable(given), np.ones((), bool))])
    raise TypeError(
        f"losses must be real numbers or a univariate scipy.stats distribution, got {given!r:.60}"
    )


def _read_frozen(family: Any, args: tuple[Any, ...], kwds: dict[str, Any]) -> Batch:
    names = (family.shapes or "").replace(",", " ").split()
    given = dict(zip([*names, "loc", "scale"], args, strict=False)) | kwds
    shapes = [np.asarray(given[name]) for name in names]
    low = family.support(*shapes)[0]
    loc, scale, low = np.broadcast_arrays(
        np.asarray(given.get("loc", 0), float), np.asarray(given.get("scale", 1), float), low
    )
    if not np.all(np.isfinite(loc) & np.isfinite(scale) & (scale > 0) & ~np.isnan(low)):
        raise ValueError(
            f"losses has parameters that scipy's {family.name} does not allow: {given}"
        )
    return Batch(loc, scale, _laws(family, shapes, loc.shape))


def _laws(family: Any, shapes: list[Any], batch: tuple[int, ...]) -> Iterator[tuple[Law, Mask]]:
    """One law for each distinct set of shape parameters."""
    if not batch or not any(shape.ndim for shape in shapes):
        yield _standard(family, [shape[()] for shape in shapes]), np.ones(batch, bool)
        return
    rows = np.stack([np.broadcast_to(shape, batch) for shape in shapes], axis=-1)
    for row in np.unique(rows.reshape(-1, len(shapes)), axis=0):
        yield _standard(family, list(row)), (rows == row).all(axis=-1)


def _standard(family: Any, shapes: list[Any]) -> Law:
    if isinstance(family, _INEXACT):
        raise inexact(family.name)
    if hasattr(family, "xk"):
        return Listed(family.xk, family.pk)
    is_discrete = isinstance(family, stats.rv_discrete)
    low, high = family.support(*shapes)
    source = Source(
        family.name,
        float(low),
        float(high),
        lambda points: _density(family, points, shapes),
        lambda points: family.sf(points, *shapes),
        lambda levels: family.ppf(levels, *shapes),
    )
    if type(family) in FORMS:
        return ClosedForm(source, FORMS[type(family)], [np.float64(shape) for shape in shapes])
    return Lattice(source) if is_discrete else Continuous(source)


def _density(family: Any, points: Floats, shapes: list[Any]) -> Floats:
    if isinstance(family, type(stats.geom)):  # its pmf rounds 1 - p, and so loses a small p
        return np.exp(family.logpmf(points, *shapes))
    return (family.pmf if isinstance(family, stats.rv_discrete) else family.pdf)(points, *shapes)


def _random_variable(variable: Any) -> Law:
    """One of scipy's newer objects, such as ``Normal`` or ``Mixture``."""
    low, high = variable.support()
    if np.ndim(low) or np.isnan(low):
        raise ValueError(f"losses must have valid scalar parameters, got {variable!r:.60}")
    # scipy does not export this class, and a transformed law's pmf recurses without end.
    is_discrete = any(base.__name__ == "DiscreteDistribution" for base in type(variable).__mro__)
    density = variable.pmf if is_discrete else variable.pdf
    name = type(variable).__name__
    source = Source(name, float(low), float(high), density, variable.ccdf, variable.icdf)
    return Lattice(source) if is_discrete else Continuous(source)
