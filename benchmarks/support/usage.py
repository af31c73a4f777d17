"""What a tree of processes uses."""

import time
from pathlib import Path

import psutil


def tree(pid):
    top = psutil.Process(pid)
    return [top, *top.children(recursive=True)]


def _cpu_s(process):
    """From the scheduler, which counts nanoseconds where the process table counts hundredths."""
    return (
        sum(
            int(task.read_text().split()[0]) for task in Path(f"/proc/{process.pid}/task").glob("*/schedstat")
        )
        / 1e9
    )


def cpu_shares(processes, seconds):
    """The share of one core that each uses over the next `seconds`."""
    start, before = time.monotonic(), [_cpu_s(process) for process in processes]
    time.sleep(seconds)
    elapsed_s = time.monotonic() - start
    return [(_cpu_s(process) - then) / elapsed_s for process, then in zip(processes, before, strict=True)]


def pss_mb(processes):
    return [process.memory_full_info().pss / 1e6 for process in processes]
