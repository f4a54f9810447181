"""numba's cache on disk, made safe against stale code and damaged files."""

import enum
import inspect
import pickle
import sys
import zlib
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps

_PACKAGES = ("bpoe.", "svm.")
_DECORATORS = {"jit", "jit_sums", "jitable", "jitable_sums", "intrinsic", "overload"}


class LoopCache(FunctionCache):
    """A cache whose failures cost a compilation, and never the call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self._cache_file)  # type: ignore[has-type]

    def holds(self, signature: Iterable[Any], context: Any) -> bool:
        """Whether there is code for these types, without the cost of starting numba's compiler."""
        keys = self._cache_file.keys()
        return bool(keys) and self._index_key(tuple(signature), context.codegen()) in keys

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # the disk is full, or the folder read-only
            super().save_overload(sig, data)


class _CheckedFiles:
    """Each entry holds its key and a checksum, since damaged machine code would crash the process.

    The key finds an entry that two processes, compiling at once, saved under one number.
    """

    def __init__(self, files: IndexDataCacheFile) -> None:
        self.files = files

    def keys(self) -> Collection[Any]:
        with suppress(Exception):  # a damaged pickle can raise anything
            return self.files._load_index()
        return ()

    def load(self, key: Any) -> Any:
        try:
            entry = self.files.load(key)
        except Exception:  # a damaged pickle can raise anything
            self.flush()
            return None
        if entry is None or entry[:2] != (key, zlib.crc32(entry[2])):
            return None
        return pickle.loads(entry[2])

    def save(self, key: Any, data: Any) -> None:
        code = dumps(data)
        with suppress(Exception):  # saving reads the index, which may be damaged and read-only
            self.files.save(key, (key, zlib.crc32(code), code))

    def flush(self) -> None:
        with suppress(OSError):
            self.files.flush()


@cache
def checksum(module: str) -> int:
    """Of all that a module's loops may compile in: their callees' source, and constants."""
    return zlib.crc32(b"".join(map(_contents, sorted(_sources(module)))))


@cache
def _sources(module: str) -> frozenset[str]:
    """The module, and the modules of loops from which it imports, directly or not."""
    origins = {
        value.__name__ if inspect.ismodule(value) else str(getattr(value, "__module__", ""))
        for value in vars(sys.modules[module]).values()
    }
    ours = [name for name in origins - {module} if name.startswith(_PACKAGES)]
    loops = [name for name in ours if _DECORATORS & vars(sys.modules[name]).keys()]
    return frozenset([module]).union(*map(_sources, loops))


@cache
def _contents(name: str) -> bytes:
    """A module's source and constants. Its loader reads the source from a zip file too."""
    module: Any = sys.modules[name]
    imported = filter(inspect.ismodule, vars(module).values())
    ours = [module, *(other for other in imported if other.__name__.startswith(_PACKAGES))]
    constants = [
        (key, frozen)
        for namespace in map(vars, ours)
        for key, value in namespace.items()
        if not key.startswith("__") and (frozen := _frozen(value)) is not None
    ]
    return module.__loader__.get_data(module.__file__) + repr(constants).encode()


def _frozen(value: Any) -> Any:
    """What numba would freeze of a global, in a form that prints alike in every process."""
    if isinstance(value, np.ndarray | np.generic):
        return None if value.dtype.hasobject else (value.dtype.str, value.shape, value.tobytes())
    if isinstance(value, int | float | complex | str | bytes | np.dtype):
        return value
    if isinstance(value, tuple):
        return [_frozen(item) for item in value]
    if isinstance(value, enum.EnumType):
        return [(name, _frozen(member.value)) for name, member in value.__members__.items()]  # type: ignore[var-annotated]
    if isinstance(value, type):
        return value.__name__, getattr(value, "_fields", None)
    return None
