"""A recording as its users see it: one file, or all the files of a black box."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from foveate.bus.messages import Message
from foveate.errors import FoveateError
from foveate.recording import blackbox
from foveate.recording.format import RECORDED_KINDS, Manifest, Record, kind_of, moment_ns
from foveate.recording.losses import describe_damage
from foveate.recording.reader import EVERYTHING, Contents, McapReader, MissingFileError, Selection

_DECODERS = {kind: msgspec.msgpack.Decoder(schema).decode for kind, schema in RECORDED_KINDS.items()}


class Recording:
    """`path` is a file, a black box's folder, or the state folder that holds one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_black_box = path.is_dir()
        self._skipped: list[str] = []
        self.garbled = False
        """Whether any message could not be decoded."""
        self.files = self._black_box(path) if self.is_black_box else [McapReader(path)]
        parts = [file.contents for file in self.files]
        filled = [part for part in parts if part.counts]
        self.contents = Contents(
            sum((part.counts for part in filled), Counter()),
            min((part.start_ns for part in filled), default=0),
            max((part.end_ns for part in filled), default=0),
            next((part.manifest for part in reversed(parts) if part.manifest), None),
        )

    def files_in(self, selection: Selection) -> list[McapReader]:
        _, since_ns, until_ns = selection
        if not self.is_black_box:
            return self.files
        return [f for f in self.files if f.contents.start_ns <= until_ns and f.contents.end_ns >= since_ns]

    def read(self, selection: Selection = EVERYTHING) -> Iterator[Record | Manifest]:
        """The selected messages, with each manifest just ahead of the first one that it holds for."""
        given = waiting = None
        for file in self.files_in(selection):
            try:
                for item in file.read(selection):
                    if isinstance(item, Manifest):
                        waiting = item if item != given else None
                        continue
                    if waiting:
                        yield waiting
                        given, waiting = waiting, None
                    yield item
            except MissingFileError:
                self._skipped.append(f"{file.path} was deleted before it could be read.")

    def records(self, selection: Selection = EVERYTHING) -> Iterator[Record]:
        return (item for item in self.read(selection) if isinstance(item, Record))

    def messages(self, selection: Selection = EVERYTHING) -> Iterator[tuple[Record, Message, int]]:
        """Each record that can be decoded, its message, and the latter's `t_ns` on the recording's clock."""
        clock_ns = 0
        for item in self.read(selection):
            if isinstance(item, Manifest):
                clock_ns = item.clock_ns
            elif message := self.typed(item):
                yield item, message, moment_ns(item, message, clock_ns)

    def typed(self, record: Record) -> Message | None:
        """None for a kind that only a newer Foveate knows, and for a message that breaks its schema."""
        if decode := _DECODERS.get(kind_of(record.topic)):
            try:
                return decode(record.data)
            except (ValueError, RecursionError):
                self.garbled = True
        return None

    def check(self) -> None:
        """Read every part, so that `flaws` knows of all damage."""
        for _ in self.read(Selection(prefixes=())):
            pass

    def flaws(self, selection: Selection = EVERYTHING) -> list[str]:
        """What a user must know about the files. Damage shows only once it has been read."""
        flaws = list(self._skipped)
        for file in self.files_in(selection):
            if file.state == "cut":
                flaws.append(f"{file.path} was cut short: its end is missing. All before the cut was read.")
            elif file.state == "growing" and not self.is_black_box:
                flaws.append(f"{file.path} is still being written, and was read up to where it is cut now.")
            if file.damaged or file.unnamed_channels:
                flaws.append(describe_damage(file))
        if self.garbled:
            flaws.append("Some messages do not match their schemas, and were left out.")
        return flaws

    def _black_box(self, folder: Path) -> list[McapReader]:
        try:
            inner = folder / blackbox.FOLDER
            paths = blackbox.files(inner if inner.is_dir() else folder)
        except OSError as error:
            raise FoveateError(
                f"cannot read the black box in {folder}: {error.strerror}. Join the group that owns it."
            ) from None
        readers = []
        for path in paths:
            try:
                readers.append(McapReader(path))
            except MissingFileError:
                continue
            except FoveateError as error:
                self._skipped.append(f"left out: {error}")
        if not readers:
            why = self._skipped[0] if self._skipped else "Name a recording, or start the daemon."
            raise FoveateError(f"{folder} holds no file of a black box that can be read. {why}")
        return readers
