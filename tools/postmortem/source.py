"""Finds the recording that the user means, and the part of it."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from foveate.errors import FoveateError
from foveate.recording import blackbox
from foveate.recording.reader import EVERYTHING, Selection
from foveate.recording.recording import Recording
from foveate.tools.bus import format
from foveate.tools.postmortem import times
from foveate.tools.state_folder import state_dir_holding


class Excerpt(NamedTuple):
    recording: Recording
    selection: Selection

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self.recording.files]

    @property
    def span_ns(self) -> tuple[int, int]:
        """The selected times, as far as the recording reaches."""
        contents = self.recording.contents
        return max(contents.start_ns, self.selection.since_ns), min(contents.end_ns, self.selection.until_ns)

    def only(self, prefixes: tuple[str, ...]) -> "Excerpt":
        """The same times, with these topics."""
        return Excerpt(self.recording, self.selection._replace(prefixes=prefixes))

    def flaws(self) -> list[str]:
        return self.recording.flaws(self.selection)


@contextmanager
def open_excerpt(
    path: Path | None,
    prefixes: tuple[str, ...] = ("",),
    since: str | None = None,
    until: str | None = None,
    around: str | None = None,
) -> Iterator[Excerpt]:
    """Open a recording, or else the black box. On leaving, print any damage that was found in its files."""
    recording = Recording(path.expanduser() if path else find_black_box())
    contents = recording.contents
    reference = times.ReferenceTimes(contents.start_ns, contents.end_ns, time.time_ns())
    excerpt = Excerpt(recording, Selection(prefixes, *times.span(since, until, around, reference)))
    try:
        if excerpt.selection != EVERYTHING and not next(recording.records(excerpt.selection), None):
            raise FoveateError(_nothing_in(excerpt))
        yield excerpt
    finally:
        for flaw in excerpt.flaws():
            print(format.printable(f"foveate: {flaw}"), file=sys.stderr)


def find_black_box() -> Path:
    """The black box in FOVEATE_STATE_DIR, or that of the running daemon, or else the one written last."""
    state_dir, found = state_dir_holding(blackbox.FOLDER)
    if not found:
        raise FoveateError(
            f"there is no black box in {state_dir}. Name a recording, or set FOVEATE_STATE_DIR to the "
            "daemon's state folder."
        )
    return state_dir / blackbox.FOLDER


def _nothing_in(excerpt: Excerpt) -> str:
    path, contents = excerpt.recording.path, excerpt.recording.contents
    if not contents.counts:
        return f"{path} holds no messages."
    if not any(topic.startswith(excerpt.selection.prefixes) for topic in contents.counts):
        return f"{path} holds no such topic. `foveate bus info` lists those that it has."
    return (
        f"{path} holds nothing of that from that time. It runs from {format.stamp(contents.start_ns)} "
        f"to {format.stamp(contents.end_ns)}."
    )
