"""Describes to the user which parts of a damaged recording are lost."""

from datetime import datetime

from foveate.recording.reader import McapReader

_MAX_SPANS = 5


def describe_damage(file: McapReader) -> str:
    spans = file.lost_spans()
    sentences = [f"{file.path} is damaged: {len(file.damaged)} of its parts could not be read."]
    if spans:
        listed = ", and ".join(_span(*span) for span in spans[:_MAX_SPANS])
        more = f", and in {len(spans) - _MAX_SPANS} more places" * (len(spans) > _MAX_SPANS)
        sentences.append(f"Any messages {listed}{more} are lost.")
    if file.contents.manifest is None:
        sentences.append("Its settings and calibrations are lost.")
    if file.unnamed_channels:
        sentences.append(f"Of {len(file.unnamed_channels)} topics the name is lost, and so every message.")
    return " ".join(sentences)


def _span(first_ns: int | None, last_ns: int | None) -> str:
    return f"from {_time(first_ns) or 'its start'} to {_time(last_ns) or 'its end'}"


def _time(time_ns: int | None) -> str | None:
    if time_ns is None:
        return None
    return datetime.fromtimestamp(time_ns / 1e9).isoformat(" ", "milliseconds")
