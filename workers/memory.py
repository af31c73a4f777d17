"""Keeps what a worker needed only to start out of its resident memory."""

import ctypes
import mmap

import psutil


def release_libraries() -> None:
    """Unmap the pages of shared libraries. Those still in use come back from the page cache when touched.

    Starting touches far more of them than running does: numba's compiler alone takes 70 MB.
    """
    madvise = ctypes.CDLL(None).madvise
    for part in psutil.Process().memory_maps(grouped=False):
        # A page that was ever written to, if only by the linker, has no copy in the file.
        if ".so" in part.path and part.perms in ("r--p", "r-xp") and not (part.anonymous or part.swap):
            start = int(part.addr.partition("-")[0], 16)
            madvise(ctypes.c_void_p(start), ctypes.c_size_t(part.size), mmap.MADV_DONTNEED)
