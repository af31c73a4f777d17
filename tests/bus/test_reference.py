"""docs/reference/messages.md has a table for each schema, with the same fields and types."""

import re
from pathlib import Path
from typing import get_args

import pytest
from msgspec import inspect

from foveate.bus import requests
from foveate.bus.messages import Detected, Message, Track
from foveate.ptz.motion import Motion
from foveate.recording.format import RECORDED_KINDS

PAGE = (Path(__file__).parents[2] / "docs/reference/messages.md").read_text()
SECTIONS = dict(re.findall(r"^#+ (.+)\n((?:[^#\n].*\n|\n)*)", PAGE, re.MULTILINE))
SCHEMAS = {
    "Common fields": Message,
    **{f"`{kind}`": schema for kind, schema in RECORDED_KINDS.items()},
    "A face": Detected,
    "A track": Track,
    "The answer": requests.Answer,
}


def spelt(kind):
    match kind:
        case inspect.UnionType():
            return " or ".join(map(spelt, kind.types))
        case inspect.LiteralType():
            return " or ".join(f"`{value}`" for value in sorted(kind.values))
        case inspect.NamedTupleType():
            return kind.cls.__name__.lower()
        case inspect.TupleType():
            return f"[{', '.join(map(spelt, kind.item_types))}]"
        case inspect.CollectionType():
            return f"list of {spelt(kind.item_type)}"
        case inspect.StructType() | inspect.DictType():
            return "map"
    return {"None": "nil"}.get(name := type(kind).__name__.removesuffix("Type"), name.lower())


def rows(heading):
    return dict(re.findall(r"^\| `(\w+)` \| (.*?) ?\| .+ \|$", SECTIONS.get(heading, ""), re.MULTILINE))


@pytest.mark.parametrize("heading", SCHEMAS)
def test_each_field_is_described_with_its_type(heading):
    schema = SCHEMAS[heading]
    common = Message.__struct_fields__ if schema in RECORDED_KINDS.values() else ()
    fields = inspect.type_info(schema).fields
    assert rows(heading) == {field.name: spelt(field.type) for field in fields if field.name not in common}


@pytest.mark.parametrize(("heading", "union"), [("Requests", requests.Request), ("A motion", Motion)])
def test_each_variant_is_described_with_its_fields(heading, union):
    assert {name: re.findall(r"`(\w+)`", cell) for name, cell in rows(heading).items()} == {
        variant.__struct_config__.tag: list(variant.__struct_fields__) for variant in get_args(union)
    }
