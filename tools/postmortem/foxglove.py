"""MCAP with JSON messages, for Foxglove and Lichtblick.

They read only a plain kind of JSON Schema: one type to a field, no references, and every object's properties
spelt out. One schema that goes beyond it makes its whole topic unreadable.
"""

from typing import Any

import msgspec
from msgspec import Struct, inspect

from foveate.bus.messages import Command, Message, Wire
from foveate.ptz.dissect import describe
from foveate.ptz.motion import Motion
from foveate.recording.format import RECORDED_KINDS, Picture, Record
from foveate.recording.writer import McapWriter

_Schema = dict[str, Any]

_SCALARS: dict[type[inspect.Type], _Schema] = {
    inspect.BoolType: {"type": "boolean"},
    inspect.IntType: {"type": "integer"},
    inspect.FloatType: {"type": "number"},
    inspect.StrType: {"type": "string"},
    inspect.LiteralType: {"type": "string"},
    inspect.BytesType: {"type": "string", "contentEncoding": "base64"},
}


class _Time(Struct):
    sec: int
    nsec: int


class _CompressedImage(Struct):
    """Under this schema's name, the viewers show a picture."""

    timestamp: _Time
    frame_id: str
    data: bytes
    format: str = "jpeg"


class FoxgloveWriter(McapWriter):
    encoding = "json"

    def write_message(self, record: Record, message: Message) -> None:
        value: object = message
        if isinstance(message, Picture):
            value = _CompressedImage(_Time(*divmod(record.time_ns, 10**9)), message.sender, message.jpeg)
        elif isinstance(message, Wire):
            words = describe(message.protocol, message.direction, message.data)
            value = msgspec.structs.asdict(message) | {"words": words}
        self.write([record._replace(data=msgspec.json.encode(value))])

    def schema(self, kind: str) -> tuple[str, bytes]:
        carried = RECORDED_KINDS[kind]
        if carried is Picture:
            return "foxglove.CompressedImage", msgspec.json.encode(
                _plain(inspect.type_info(_CompressedImage))
            )
        schema = _plain(inspect.type_info(carried))
        if carried is Command:  # So that the speed codes can be plotted.
            schema["properties"]["motion"] = _plain(inspect.type_info(Motion))
        elif carried is Wire:
            schema["properties"]["words"] = _SCALARS[inspect.StrType]
        return f"foveate.{kind}", msgspec.json.encode(schema)


def _plain(kind: inspect.Type) -> _Schema:
    match kind:
        case inspect.UnionType():
            options = [_plain(option) for option in kind.types if not isinstance(option, inspect.NoneType)]
            if options[0]["type"] != "object":
                return options[0]
            return _object(
                {name: field for option in options for name, field in option["properties"].items()}
            )
        case inspect.StructType():
            tag = {kind.tag_field: _SCALARS[inspect.StrType]} if kind.tag_field else {}
            return _object(tag | {field.encode_name: _plain(field.type) for field in kind.fields})
        case inspect.NamedTupleType():
            return {"type": "array", "items": _plain(kind.fields[0].type)}
        case inspect.TupleType():
            return {"type": "array", "items": _plain(kind.item_types[0])}
        case inspect.CollectionType():
            return {"type": "array", "items": _plain(kind.item_type)}
        case inspect.DictType():
            return _object({})
    return _SCALARS[type(kind)]


def _object(properties: dict[str, _Schema]) -> _Schema:
    return {"type": "object", "properties": properties}
