"""Opens a network under onnxruntime, on one thread and in as little memory as costs no time."""

from contextlib import suppress
from functools import cache

import onnxruntime

_FIRST_CHUNK_BYTES = 16 << 20
"""Room for any usual search in one piece. Only the pages that are used take memory."""


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    _register_arena()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for each size of picture.
    options.log_severity_level = 4  # Failures are raised, and need not be printed too.
    options.add_session_config_entry("session.use_env_allocators", "1")
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    session.disable_fallback()
    session._model_bytes = None  # A copy of the graph, kept only to fall back on another provider.
    return session


@cache
def _register_arena() -> None:
    """The networks run in turn, so one arena serves them all."""
    kind, memory = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    with suppress(RuntimeError):  # The program that uses us has registered one.
        onnxruntime.create_and_register_allocator(
            onnxruntime.OrtMemoryInfo("Cpu", kind, 0, memory),
            onnxruntime.OrtArenaCfg({"initial_chunk_size_bytes": _FIRST_CHUNK_BYTES}),
        )
