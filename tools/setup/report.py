"""The file that `doctor --report` writes, to be attached to a bug report."""

import os
import platform
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

import foveate
from foveate.atomic_write import ordinary_file, replace_file
from foveate.errors import UsageError
from foveate.ptz.transcript import Transcript
from foveate.tools.setup.checks.finding import Finding

VERSION = 1
_MAX_BYTES = 100_000_000


class DoctorReport(Struct, tag_field="format", tag="foveate doctor report"):
    version: int
    foveate: str
    system: str
    checks: list[dict[str, str | None]]
    """As `--json` prints them."""
    links: list[Transcript]


def read_report(path: Path) -> DoctorReport:
    """Raises OSError or msgspec.DecodeError."""
    with ordinary_file(path).open("rb") as file:
        return msgspec.json.decode(file.read(_MAX_BYTES), type=DoctorReport)


def check_replaceable(path: Path) -> None:
    """A slip such as `doctor --report foveate.toml` must not cost the config."""
    with suppress(OSError, msgspec.DecodeError):
        if not os.path.lexists(path) or read_report(path):
            return
    raise UsageError(f"{path} exists, and is not an earlier report. Give --report another name.")


def write_report(path: Path, findings: list[Finding], transcripts: list[Transcript]) -> None:
    system = f"{platform.platform()}, Python {platform.python_version()}"
    checks = [finding._asdict() for finding in findings]
    report = DoctorReport(VERSION, foveate.__version__, system, checks, transcripts)
    replace_file(path, msgspec.json.format(msgspec.json.encode(report), indent=1) + b"\n")
