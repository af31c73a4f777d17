"""What a tree of processes uses."""

import os
import re
import time
from mmap import PAGESIZE
from pathlib import Path

import numpy as np
import psutil

_PRESENT_FILE_PAGE = 1 << 63 | 1 << 61


def tree(pid):
    top = psutil.Process(pid)
    return [top, *top.children(recursive=True)]


def cpu_s(process):
    """From the scheduler, which counts nanoseconds where the process table counts hundredths."""
    return (
        sum(
            int(task.read_text().split()[0]) for task in Path(f"/proc/{process.pid}/task").glob("*/schedstat")
        )
        / 1e9
    )


def cpu_shares(processes, seconds):
    """The share of one core that each uses over the next `seconds`."""
    start, before = time.monotonic(), [cpu_s(process) for process in processes]
    time.sleep(seconds)
    elapsed_s = time.monotonic() - start
    return [(cpu_s(process) - then) / elapsed_s for process, then in zip(processes, before, strict=True)]


def pss_mb(processes):
    return [process.memory_full_info().pss / 1e6 for process in processes]


def memory_mb(processes):
    """Their PSS together, as it would be if no other program shared their libraries or their ring."""
    anonymous_kb, file_pages = 0, set()
    for process in processes:
        folder = Path(f"/proc/{process.pid}")
        anonymous_kb += int(re.search(r"Pss_Anon: +(\d+)", (folder / "smaps_rollup").read_text())[1])
        with (folder / "pagemap").open("rb", buffering=0) as pagemap:
            for line in (folder / "maps").read_text().splitlines():
                span, _, offset, device, inode = line.split()[:5]
                if inode != "0":
                    start, end, first = (int(n, 16) // PAGESIZE for n in (*span.split("-"), offset))
                    entries = np.frombuffer(os.pread(pagemap.fileno(), 8 * (end - start), 8 * start), "u8")
                    (pages,) = (entries & _PRESENT_FILE_PAGE == _PRESENT_FILE_PAGE).nonzero()
                    file_pages.update((device, inode, page) for page in (pages + first).tolist())
    return (anonymous_kb * 1024 + len(file_pages) * PAGESIZE) / 1e6
