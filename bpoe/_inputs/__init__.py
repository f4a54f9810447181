"""The one place where a caller's arguments become clean arrays and labels."""

from typing import TYPE_CHECKING

from bpoe._core.facade import finder

if TYPE_CHECKING:
    from bpoe._inputs.aligning import has_labels
    from bpoe._inputs.axes import Axes, axes_of, without_column_axis
    from bpoe._inputs.frames import is_frame, is_lazy, library_of, loaded, plain_array
    from bpoe._inputs.lazy import header, whole_rows
    from bpoe._inputs.missing import check_columns
    from bpoe._inputs.numbers import as_numbers
    from bpoe._inputs.options import (
        check_choice,
        check_count,
        check_flag,
        check_number,
        check_numbers,
        read_number,
    )
    from bpoe._inputs.ratios import LikelihoodRatios
else:
    __getattr__ = finder(
        __name__, ".aligning .axes .frames .missing .numbers .options .ratios .lazy"
    )

__all__ = [
    "Axes", "LikelihoodRatios", "as_numbers", "axes_of", "check_choice", "check_columns",
    "check_count", "check_flag", "check_number", "check_numbers", "has_labels", "header",
    "is_frame", "is_lazy", "library_of", "loaded", "plain_array", "read_number", "whole_rows",
    "without_column_axis",
]  # fmt: skip
