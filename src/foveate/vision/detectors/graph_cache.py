"""Keeps networks that have been rewritten for our use, since rewriting one takes a slow import."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

from foveate import paths
from foveate.atomic_write import replace_file
from foveate.errors import FoveateError

_DIGEST_BYTES = 32


def cached_graph(name: str, make: Callable[[], bytes]) -> bytes:
    """What `make` returns. It is cached behind its SHA-256, and made again if that fails."""
    path = paths.cache_dir() / name
    with suppress(OSError), path.open("rb") as file:
        digest, graph = file.read(_DIGEST_BYTES), file.read()
        if digest == hashlib.sha256(graph).digest():
            return graph
    graph = make()
    with suppress(FoveateError):  # The cache only saves time.
        replace_file(path, hashlib.sha256(graph).digest() + graph)
    return graph
