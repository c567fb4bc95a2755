"""The decorator for every compiled loop.

Kernels are serial, release the GIL and never allocate: their callers hand them arrays. Numba's disk
cache only watches a kernel's own file, so ours is keyed on every factions module that the file imports.
"""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

from factions.base.address_space import Size, require_room
from factions.base.notices import announce_compiling
from factions.jit.pipeline import Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])

_OWN_IMPORT = re.compile(rb"^from factions\.([\w.]+) import", re.MULTILINE)
_PACKAGE = Path(__file__).parent.parent
# LLVM aborts when it runs out. Compiling the largest kernel was measured to take 33 MB.
_LOADING, _COMPILING = Size(32, 32), Size(64, 64)
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",  # no test for zero before a division, which would stop vectorising
    "no_cfunc_wrapper": True,
    "_nrt": False,  # no reference counting on arrays
    "pipeline_class": Pipeline,
}


@functools.cache
def _source_digest(file: Path) -> str:
    sources, waiting = {}, [file]
    while waiting:
        path = waiting.pop()
        if path not in sources and path.is_file():
            sources[path] = path.read_bytes()
            imported = _OWN_IMPORT.findall(sources[path])
            waiting += [_PACKAGE / (name.decode().replace(".", "/") + ".py") for name in imported]
    return hashlib.sha256(b"".join(sources.values())).hexdigest()


class _FilePerSignature(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Numba numbers its files through an index, so processes that compile at once can swap each other's code.

    Here a file is named after its signature, and says itself which sources it was compiled from.
    """

    def _path_and_stamp(self, key: Any) -> tuple[Path, bytes]:
        name = hashlib.sha256(repr(key[:2]).encode()).hexdigest()[:16]  # the argument types and the processor
        stamp = f"{self._version} {self._source_stamp}\n".encode()
        return Path(self._index_path).with_suffix(f".{name}.nbc"), stamp

    def save(self, key: Any, data: Any) -> None:
        path, stamp = self._path_and_stamp(key)
        with self._open_for_write(str(path)) as stream:
            stream.write(stamp + self._dump((key, data)))

    def load(self, key: Any) -> Any:
        path, stamp = self._path_and_stamp(key)
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError), path.open("rb") as stream:
            if stream.readline() == stamp:
                saved_key, data = pickle.load(stream)
                return data if saved_key == key else None
        return None


class _SourceKeyedCache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        digest = _source_digest(Path(str(sys.modules[function.__module__].__file__)))
        self._cache_file = _FilePerSignature(self._cache_path, self._impl.filename_base, digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        require_room(_LOADING, "Loading compiled code")
        compiled = super().load_overload(signature, context)
        if compiled is None:
            require_room(_COMPILING, "Compiling")
            announce_compiling()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs only the cache
            super().save_overload(signature, compiled)


def _compile(function: Function, cached: bool, **options: Any) -> Function:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    if cached:
        with contextlib.suppress(RuntimeError):  # raised when no folder is writable
            dispatcher._cache = _SourceKeyedCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls."""
    return _compile(function, cached=True)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise. NaN and infinity keep their meaning."""
    return _compile(function, cached=True, fastmath={"reassoc", "contract"})


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. Having no entry from Python, it compiles sooner."""
    return _compile(function, cached=False, no_cpython_wrapper=True)


def inline(function: Function) -> Function:
    """A helper that is always merged into its caller, for the body of a hot loop."""
    return _compile(function, cached=False, no_cpython_wrapper=True, forceinline=True)
