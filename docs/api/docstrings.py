"""A griffe extension that lets the API reference show the docstrings as users read them."""

import inspect
import re
from typing import Any

import griffe

_PARAMETERS = re.compile(r"^Parameters\n-+\n(?:.+\n?)+", re.MULTILINE)
_GROUP = re.compile(r"^(\w+(?:, \w+)+).*((?:\n    .*)*)", re.MULTILINE)


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if not obj.docstring:
            return
        text = obj.docstring.value
        # Filled in on import. Griffe's force_inspection fails on classes that set __module__.
        if "%(" in text:
            text = inspect.cleandoc(griffe.dynamic_import(obj.path).__doc__)
        obj.docstring.value = _PARAMETERS.sub(lambda found: _GROUP.sub(_apart, found[0]), text)


def _apart(group: re.Match[str]) -> str:
    """An entry for each of "a, b, c", to which griffe would give the type and default of a."""
    return "\n".join(name + group[2] for name in group[1].split(", "))
