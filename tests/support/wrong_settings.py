"""Wrong values for every setting, derived from the schema so that a new setting is covered at once."""

import copy
import datetime
import itertools
import json
import math
import os
import re

import msgpack
from msgspec import inspect

from foveate.config import Config

ZONE = {"name": "poster", "kind": "exclude", "pan": [10, 20], "tilt": [0, 10]}
CONTROL_LISTS = {"patrol": {"shot": "door"}, "cues": {"camera": "yard"}}
ADJUSTABLE = re.compile(r"detection\.|cameras\.main\.(tracking\.|control\.|zones)")

_DEEP = json.loads("[" * 150 + "]" * 150)
_ALWAYS = (math.nan, math.inf, -math.inf, 1e308, 2**64 - 1, "a\0b", "~\0", "x" * 5000, {"x": 1}, _DEEP)
ONLY_IN_TOML = (10**400, datetime.date(2020, 1, 2), datetime.time(3), datetime.datetime(2020, 1, 2))
ONLY_IN_MSGPACK = (b"skin", msgpack.ExtType(5, b"x"), msgpack.Timestamp(1), {b"x": 1})
_UNLESS = (
    (True, inspect.BoolType),
    (7, inspect.IntType | inspect.FloatType),
    (0.5, inspect.FloatType),
    ("wrong", inspect.StrType | inspect.CustomType),
    ("nan", inspect.StrType | inspect.CustomType),
    ([], inspect.VarTupleType),
    ({}, inspect.StructType | inspect.DictType),
)


def valid_tables(port):
    """A config in which every file would be used. `port` is one of loopback that the caller holds."""
    return {
        "cameras": {"main": {"source": f"rtsps://127.0.0.1:{port}/", "ptz": "digital", "zones": [ZONE]}},
        "mqtt": {"broker": f"mqtts://127.0.0.1:{port}"},
        "alerts": {"main": {"url": f"https://127.0.0.1:{port}/"}},
        "publish": {"listen": f"127.0.0.1:{port}"},
    }


def settings(kind=None, steps=()):
    """The steps to each table, setting and first item of a list, and the types that it may have."""
    kind = kind or inspect.type_info(Config)
    kinds = getattr(kind, "types", (kind,))
    if steps:
        yield steps, kinds
    for option in kinds:
        for field in getattr(option, "fields", ()):
            yield from settings(field.type, (*steps, field.encode_name))
        if isinstance(option, inspect.DictType):
            yield from settings(option.value_type, (*steps, "main"))
        elif isinstance(option, inspect.VarTupleType) and steps[-1] != "home":  # Its items differ in kind.
            yield from settings(option.item_type, (*steps, 0))


def name_of(steps):
    return "".join(f"[{step}]" if step == 0 else f".{step}" for step in steps)[1:]


def wrong_values(kinds, extra):
    values = [*_ALWAYS, *extra]
    values += [value for value, fits in _UNLESS if not any(isinstance(kind, fits) for kind in kinds)]
    for kind in kinds:
        for bound, step in (("ge", -1), ("gt", 0), ("le", 1), ("lt", 0)):
            if (limit := getattr(kind, bound, None)) is not None:
                values.append(limit + step)
        if isinstance(kind, inspect.TupleType):
            values += [[value] * len(kind.item_types) for value in (*_ALWAYS, *extra, "wrong")]
    return values


def names_a_file(steps):
    return str(steps[-1]).endswith(("_file", "_model"))


def wrong_files(folder):
    os.mkfifo(folder / "pipe")
    (folder / "loop").symlink_to("loop")
    names = ("pipe", "loop", "absent", ".", "x" * 300)
    return [*(f"{folder}/{name}" for name in names), "/dev/zero", "~no-such-user/x.json"]


def with_value(tables, steps, value):
    tables = inner = copy.deepcopy(tables)
    if steps[-1] == "secret_key_file":
        tables["publish"]["subscribers"] = ["k" * 40]
    if len(steps) > 4 and steps[3] in CONTROL_LISTS:
        tables["cameras"]["main"]["control"] = {steps[3]: [dict(CONTROL_LISTS[steps[3]])]}
    for step, following in itertools.pairwise(steps):
        inner = inner[0] if step == 0 else inner.setdefault(step, [None] if following == 0 else {})
    inner[steps[-1]] = value
    return tables


def as_adjustment(tables, steps):
    """The `settings` of a request that sets what `tables` has at `steps`."""
    steps = steps[: 2 if steps[0] == "detection" else 3 if steps[2] == "zones" else 4]
    for step in steps:
        tables = tables[step]
    return {name_of(steps): tables}


def toml(tables):
    return "".join(f"{key} = {_literal(value)}\n" for key, value in tables.items())


def _literal(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return json.dumps(value) if isinstance(value, str | bool) else str(value)
