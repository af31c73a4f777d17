"""The last minutes of the black box as a file. The CLI makes it, in a process whose memory goes with it."""

import asyncio
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, BinaryIO

from aiohttp import web

from foveate.errors import FoveateError

KINDS = {"recording": ("export", ".mcap"), "report": ("report", ".html")}
"""The `foveate bus` command that makes each, and the file's suffix."""
MAX_MINUTES = 60
TIMEOUT_S = 300.0


class Downloads:
    def __init__(self) -> None:
        self._export_lock = asyncio.Lock()

    async def fetch(self, kind: str, minutes: int, camera: str | None) -> web.Response:
        if self._export_lock.locked():
            raise web.HTTPTooManyRequests(text="another download is being made. Try again when it is done.")
        verb, suffix = KINDS[kind]
        arguments = [verb, "--since", f"{minutes} min ago"]
        if camera:
            arguments.append(f"--camera={camera}" if kind == "report" else f"--topic=*/{camera}")
        async with self._export_lock:
            file = await _run_export(arguments, suffix)
        name = f"foveate-{kind}-{time.strftime('%Y%m%d-%H%M%S')}{suffix}"
        return web.Response(
            body=file,
            content_type="application/octet-stream",
            headers={"Content-Disposition": f'attachment; filename="{name}"'},
        )


async def _run_export(arguments: list[str], suffix: str) -> BinaryIO:
    """The command's output, open and already deleted."""
    with tempfile.TemporaryDirectory(prefix="foveate-download-") as folder:
        path = Path(folder, f"download{suffix}")
        await run_program(
            ["foveate", "bus", *arguments, "--out", str(path)], TIMEOUT_S, "Ask for fewer minutes."
        )
        return path.open("rb")


async def run_program(
    module_and_arguments: list[str], timeout_s: float, advice: str, output: IO[bytes] | None = None
) -> None:
    """Run one of our modules, or raise FoveateError with its last line. `advice` is for a timeout."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", *module_and_arguments),
        stdout=output or asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        _, stderr = await asyncio.wait_for(process.communicate(), timeout_s)
    except TimeoutError:
        raise FoveateError(f"that took over {timeout_s:g} s to make. {advice}") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        lines = stderr.decode(errors="replace").strip().splitlines()
        reason = lines[-1] if lines else f"the program that makes it ended with status {process.returncode}."
        raise FoveateError(reason.removeprefix("foveate: "))
