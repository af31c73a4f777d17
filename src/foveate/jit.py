"""The one way in which hot loops are compiled. Only modules with kernels import this, and so numba.

Machine code is kept on disk for later runs. That cache only saves time: a kernel whose entry is damaged or
cannot be written is compiled afresh, where numba's own cache would raise or run the damaged code.
"""

import io
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, ParamSpec, TypeVar

import numba
from numba.core import caching, environment, serialize
from numba.core.runtime import nrt

_P = ParamSpec("_P")
_R = TypeVar("_R")


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Compile `function` on its first call, and keep the machine code on disk for later runs."""
    dispatcher = numba.njit(fastmath=True, nogil=True, error_model="numpy")(function)
    try:
        dispatcher._cache = _KernelCache(function)
    except RuntimeError:  # No folder can be written.
        dispatcher._cache = _NoCache()
    compiled: Callable[_P, _R] = dispatcher
    return compiled


@contextmanager
def stored_code_only() -> Iterator[None]:
    """Within this, a kernel that would have to be compiled raises LookupError."""
    _NoCache.may_compile = False
    try:
        yield
    finally:
        _NoCache.may_compile = True


def require_storing() -> None:
    """From now on, a kernel whose code cannot be stored raises OSError once it is compiled."""
    _NoCache.must_store = True


@cache
def _export_runtime() -> None:
    """Stored code calls these C functions of numba's, to allocate arrays."""
    for name, address in nrt._nrt.c_helpers.items():
        nrt.ll.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _OwnFolderLocator(caching.UserWideCacheLocator):  # type: ignore[misc]
    """For an installation that is read-only: Foveate's cache folder, in place of `~/.cache/numba`."""

    def get_cache_path(self) -> str:
        from foveate import paths  # A writable installation never needs it.

        return str(paths.cache_dir() / "numba" / self.get_suitable_cache_subpath(self._py_file))


class _CacheLayout(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (caching.UserProvidedCacheLocator, caching.InTreeCacheLocator, _OwnFolderLocator)


class _EntryUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return _environment if found is environment._rebuild_env else found


def _environment(module: str, constants: list[object], name: str) -> object:
    """numba's own imports each part of its compiler that wrote some of the code, for globals that only its
    object mode reads."""
    if (found := environment.lookup_environment(name)) is None:
        found = environment.Environment._memo[name] = environment.Environment({"__name__": module})
        found.consts[:], found.env_name = constants, name
    return found


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Each entry has a checksum, and says what it was compiled from.

    numba writes the index first. After a failed write, or two at once, it names a file of other code.
    """

    def save(self, key: object, data: object) -> None:
        entry = serialize.dumps((self._origin(key), data))
        super().save(key, (zlib.crc32(entry), entry))

    def load(self, key: object) -> object:
        with suppress(Exception):  # Unpickling damaged bytes may raise anything.
            checksum, entry = super().load(key)
            if checksum == zlib.crc32(entry):
                origin, data = _EntryUnpickler(io.BytesIO(entry)).load()
                if origin == self._origin(key):
                    return data
        return None

    def _origin(self, key: object) -> object:
        return self._index_name, self._version, self._source_stamp, key

    def _load_index(self) -> object:
        with suppress(Exception):
            return super()._load_index()
        return {}


class _NoCache(caching.NullCache):  # type: ignore[misc]
    may_compile, must_store = True, False

    def load_overload(self, signature: object, _context: object) -> None:
        if not self.may_compile:
            raise LookupError(f"no machine code is stored for {signature}")

    def save_overload(self, signature: object, _result: object) -> None:
        if self.must_store:
            raise OSError(f"the machine code for {signature} cannot be stored")


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _CacheLayout

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name, source_stamp = f"{self._impl.filename_base}.crc", self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, name, source_stamp)

    def load_overload(self, signature: object, context: object) -> object:
        """numba's own first sets up its compiler, which takes 50 MB that stored code has no use for."""
        _export_runtime()
        with suppress(OSError):
            if stored := self._load_overload(signature, context):
                return stored
        _NoCache().load_overload(signature, context)
        return None

    def save_overload(self, signature: object, result: object) -> None:
        try:
            super().save_overload(signature, result)
        except OSError:
            _NoCache().save_overload(signature, result)
