"""Works out a topic from one of its messages. A file names each topic once, in a chunk that may be lost."""

from typing import Any

import msgspec

from foveate.recording.format import RECORDED_KINDS


def topic_of(data: bytes) -> str | None:
    """Of the kinds whose required fields it has, it is the one whose fields differ least from its own."""
    try:
        message = msgspec.msgpack.decode(data, type=dict[str, Any])
    except (ValueError, RecursionError):
        return None
    differences = {
        kind: len(message.keys() ^ set(schema.__struct_fields__))
        for kind, schema in RECORDED_KINDS.items()
        if all(field.name in message for field in msgspec.structs.fields(schema) if field.required)
    }
    if not differences or "sender" not in message:
        return None
    return f"{min(differences, key=differences.__getitem__)}/{message['sender']}/"
