"""The fits at the ends of the convex range, each computed when first needed."""

from dataclasses import replace

import numpy as np

from bpoe._core import NEGLIGIBLE, cached_property, dual_order, norm_gradient
from bpoe._solver import beyond_rounding
from svm._problems.formulation import (
    FAINT,
    least_bpoe,
    least_superquantile,
    least_superquantile_at_limit,
    tail_plane,
)
from svm._problems.kernel_overlap import overlaps_in_kernel
from svm._problems.span import Span, WideSpan, span_of
from svm._problems.training import Hyperplane, TrainingData
from svm._problems.unknowns import Tangent
from svm._problems.verdicts import beyond_kernels, cancelling_mass, too_narrow, undecided

_NOISE = 3e-13
_FEW_ROWS = 500
_OVERLAP = "the classes overlap in the kernel's space, and the parameter is outside that range"


class ConvexRange:
    def __init__(self, training: TrainingData) -> None:
        self.training = training
        self.separator: Hyperplane | None = None
        """Any plane that separates the classes, once some fit has come across one."""
        self._last = -np.inf, np.inf
        """The C and the value of the last convex fit. No smaller C has a greater value."""
        self._overlapping = -np.inf
        """With a kernel, a nu that nu_min is proved not to be below."""

    @cached_property
    def span(self) -> Span | WideSpan:
        if self.training.source is not None:
            self.check_overlap()
            raise beyond_kernels(_OVERLAP, self.caveat)
        return span_of(self.training)

    @cached_property
    def limit(self) -> Hyperplane:
        """The least superquantile at nu_max over the unit ball. Its value is minus `C_max`."""
        training, plane = self.training, self.fit_at_limit()
        if training.is_kernel or self._is_real(plane):  # with a kernel, the solver proves w = 0
            return plane
        is_shown = cancelling_mass(training, plane.shares) >= training.nu_max * (1 - FAINT)
        if is_shown or not (start := least_bpoe(training, 0.0, decides=True)):
            return replace(plane, value=0.0, gap=0.0, bound=0.0)
        plane = self.fit_at_limit(start=start)  # which is of quite another scale
        if not self._is_real(plane):
            raise undecided(training, "any convex C gives a classifier")
        return plane

    @cached_property
    def C_max(self) -> float:
        """The largest C >= 0 that gives a classifier, or 0 if none does."""
        return 0.0 - self.limit.value

    @property
    def C_bound(self) -> float:
        """A value that the true `C_max` is proved not to exceed."""
        return min(max(-self.limit.bound, self.C_max), self.training.mean_distance)

    def is_beyond(self, C: float) -> bool:
        """Whether a C above `C_max` is proved to give ``w = 0``, to within the tolerance."""
        return self.C_bound * (1 - self.training.tol) <= C

    def overlaps_at(self, nu: float) -> bool:
        """Whether nu_min is positive and at least `nu`. It raises if that is not proved."""
        overlap = self.overlap
        if overlap.value == 0 or nu > overlap.value * (1 + NEGLIGIBLE):
            return False
        if not (overlap.gap <= self.training.tol or nu < overlap.value * (1 - overlap.gap)):
            question = f"nu = {nu:.6g} is above nu_min" if nu else "the classes separate"
            raise undecided(self.training, question)
        return True

    def check_overlap(self, nu: float = 0.0) -> None:
        """Raise unless a kernel's fit at `nu`, which found no margin, proves that there is none."""
        training = self.training
        if not training.is_kernel or nu <= self._overlapping:
            return
        if not overlaps_in_kernel(training, tail_plane(training, nu).shares, nu):
            raise too_narrow(training, nu)
        self._overlapping = nu

    def _is_real(self, plane: Hyperplane) -> bool:
        """Whether a unit plane's margin is more than the rounding of its scores."""
        training, sizes = self.training, np.abs(plane.w)
        if not (plane.value < 0 and training.length(plane.w) > 0.5):
            return False
        if -plane.value > 1e3 * _NOISE * (sizes @ training.rows.spread):
            return True
        terms = training.rows.pull_and_terms(plane.shares)[1] / (training.nu_max * training.total)
        return bool(-plane.value > _NOISE * (sizes @ terms))

    @cached_property
    def overlap(self) -> Hyperplane:
        """The EC-SVM at C = 0. Its value is nu_min, and its w is 0 if `C_max` is."""
        if not self.training.is_kernel:
            return self.convex(0.0) or self.constant
        if not self.widest:
            self.check_overlap()
            raise beyond_kernels(_OVERLAP, self.caveat)
        return replace(self.hard_margin, value=0.0)

    @cached_property
    def constant(self) -> Hyperplane:
        """The best plane with w = 0, which names the heavier class."""
        training = self.training
        b = float(training.majority) if training.nu_max < 1 else 0.0
        return replace(
            self.limit, w=np.zeros(training.width), b=b, level=1.0, value=training.nu_max
        )

    @cached_property
    def widest(self) -> Hyperplane | None:
        """The unit normal of widest margin, which is minus its value; None if classes overlap."""
        training, known = self.training, self.separator
        if known is None and training.is_dual:  # which needs no linear program to find a margin
            plane = tail_plane(training, 0.0)
            if plane.value < 0:
                return plane
            if training.is_kernel or cancelling_mass(training, plane.shares):
                return None
        if known is None and self.overlaps_at(0.0):
            return None
        plane = tail_plane(training, 0.0, self.separator)
        if not plane.value < 0:
            raise undecided(self.training, "the classes, which separate, have any margin")
        return self._no_narrower(plane)

    def _no_narrower(self, found: Hyperplane) -> Hyperplane:
        """The widest plane, which whatever its gap must clear the C of a fit that had no slack."""
        training, known = self.training, self.separator
        if known and known.value == 0 and known.shares.any():
            known = known.scaled(1 / training.length(known.w))
            if known.level > -found.value:
                shares = known.shares / training.mass(known)
                return replace(known, value=-known.level, gap=found.gap, shares=shares)
        return found

    def separates(self, guess: Hyperplane | None = None) -> bool:
        """Whether `widest` exists, found without the fit at C = 0 where the margin is plain."""
        training = self.training
        if guess and not training.mean_hinge(replace(guess, level=guess.level / 2)):
            self.separator = guess if guess.level > 0 else None
        elif plane := least_superquantile(training, 0.0):
            self.widest = plane
        return self.margin > 0

    @property
    def margin(self) -> float:
        """Where the convex range starts: the widest margin, or 0 if the classes overlap.

        On many rows of a kernel, 0 also stands for a margin that has not been needed.
        """
        is_dear = self.training.is_kernel and self.training.rows.shape[0] >= _FEW_ROWS
        if is_dear and not ("widest" in vars(self) or self.separator):
            return 0.0
        return -self.widest.value if self.widest else 0.0

    @property
    def room(self) -> float:
        """The length of the convex range of C; 0 if it is one point, to rounding."""
        room = self.C_max - self.margin
        return room if room > 1e-6 * self.margin else 0.0

    @property
    def hard_margin(self) -> Hyperplane:
        """On classes that separate, the widest plane with its nearest rows at level 1."""
        assert self.widest
        return replace(self.widest.scaled(1 / self.margin), level=1.0)

    @cached_property
    def touching(self) -> Hyperplane | None:
        """On classes that do not separate, a plane whose margin is 0, if there is one."""
        return self.span.touching_plane(self.overlap)

    @property
    def caveat(self) -> str:
        """What to add when saying that the classes overlap."""
        if not self.training.is_kernel:
            return ""
        return f" That is to within the rounding of the kernel's values.{self.training.blame}"

    def allow_nonconvex(self) -> None:
        if self.training.source is not None:
            raise beyond_kernels("C is negative")

    def convex(self, C: float, start: Hyperplane | None = None) -> Hyperplane | None:
        """The EC-SVM at C >= 0, with the objective divided by N; None if only w = 0 fits."""
        training = self.training
        if training.is_kernel and not C:
            return self.overlap
        plane = None
        if training.mean_distance * (1 - NEGLIGIBLE) > C:
            known = self._last[1] if self._last[0] >= C else None
            plane = least_bpoe(training, C, training.at_margin(start, C, known))
        if plane is None:
            plane = self._from_limit(C)
        if plane is None:
            return None
        if plane.value == 0:
            self.separator = plane
        self._last = C, plane.value
        return plane

    def _from_limit(self, C: float) -> Hyperplane | None:
        """`convex`, where a search from nothing has found nothing."""
        training = self.training
        if not self.C_max or self.C_max * (1 + NEGLIGIBLE) < C:
            return None if self.is_beyond(C) else least_bpoe(training, C, decides=True)
        plane = self.at_threshold(training.centred(self.limit), C)
        if self.C_max * (1 - NEGLIGIBLE) > C:
            plane = least_bpoe(training, C, plane) or self._at_most(plane, C)
        return plane

    def _at_most(self, plane: Hyperplane, C: float) -> Hyperplane:
        """The plane from `limit`, whose own gap holds only at `C_max`."""
        return plane if self.is_beyond(C * (1 + FAINT)) else replace(plane, gap=1.0)

    def at_threshold(self, plane: Hyperplane, C: float) -> Hyperplane:
        """A unit plane at nu_max as the EC-SVM's, whose level is ``1 + C * norm(w)``."""
        training = self.training
        if plane.level - C <= NEGLIGIBLE * abs(C):  # the kinks hold every row, and may go outwards
            b = plane.b + training.majority * abs(C) * (training.nu_max < 1)
            plane = replace(plane, b=b, level=plane.level + abs(C))
        plane = plane.scaled(1 / (plane.level - C))
        return replace(plane, value=training.mean_hinge(plane))

    def fit_at_limit(
        self, tangent: Tangent | None = None, start: Hyperplane | None = None
    ) -> Hyperplane:
        training = self.training
        is_uneven = training.nu_max < 1 - NEGLIGIBLE
        if training.is_dual and not tangent and (is_uneven or training.is_kernel):
            plane = self._tail_at_limit(start)  # which an outlier may leave unproved
            if training.is_kernel or plane.gap <= training.tol or plane.n_iter >= training.max_iter:
                return plane
        if is_uneven:
            return least_superquantile_at_limit(training, start, tangent)
        difference = beyond_rounding(training.mean_difference, training.rows.size / 10)
        w = np.zeros(training.width)
        if tangent or difference.any():
            w = norm_gradient(tangent.slope if tangent else difference, dual_order(training.norm))
        value, shares = -float(difference @ w), np.ones(training.rows.shape[0])
        return Hyperplane(w, 0.0, 0.0, value, 0.0, shares, 1, bound=value)

    def _tail_at_limit(self, start: Hyperplane | None) -> Hyperplane:
        """The dual needs no problem of its own at nu_max."""
        training, rows = self.training, self.training.rows
        plane = tail_plane(
            replace(training, tol=min(training.tol, NEGLIGIBLE)), training.nu_max, start
        )
        if plane.shares.any():
            return plane
        shares = rows.totals.min() / rows.totals if training.fit_intercept else np.ones(2)
        return replace(plane, shares=shares[(rows.sign > 0).astype(np.intp)])
