"""Turns what a person typed into typed settings, and names the setting at fault when it cannot."""

import difflib
import functools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect

from foveate.errors import FoveateError, UsageError

MAX_CHARACTERS = 4096
"""Of any text. No path can be longer."""

_T = TypeVar("_T")

_PLAIN_WORDS = {
    "`int`": "a whole number",
    "`float`": "a number",
    "`str`": "text",
    "`bool`": "true or false",
    "`object`": "a table",
    "`array`": "a list",
    "`object | array`": "a list in [ ] or a table in { }",
}
_type_info = functools.cache(inspect.type_info)


def convert(data: object, schema: type[_T], name: str = "") -> _T:
    """Keys and fixed choices match in any letter case, and with `-` for `_`.

    `data` may be anything that TOML, JSON or msgpack decodes to. Only UsageError is raised.
    """
    return cast(_T, _convert(data, _type_info(cast(Any, schema)), name))


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Turns an expected failure into a refusal of the file or setting that is named."""
    try:
        yield
    except FoveateError as error:
        raise UsageError(f"{place}: {error}") from None


def check_text(text: str) -> None:
    """Refuses text that could not be passed to a worker, the kernel or a C library."""
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"it is longer than {MAX_CHARACTERS} characters.")
    if re.search("[\0\ud800-\udfff]", text):
        raise UsageError("it holds a NUL, or bytes that are not UTF-8.")


def excerpt(typed: object) -> str:
    """What a user typed, made short and printable for a message."""
    text = str(typed)
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:100]) + "..." * (len(text) > 100)


def _convert(value: Any, kind: inspect.Type, name: str) -> Any:
    """Builds tables from the inside out, as msgspec's own errors leave out the keys of a dict.

    The depth is the schema's: a list or table where none belongs is emptied, for msgspec to refuse.
    """
    options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    if isinstance(value, dict):
        return _mapping(value, options, name)
    if type(value) in (list, tuple):  # Not a msgpack extension, which is a named tuple.
        return _sequence(value, options, name)
    if isinstance(value, str):
        with blaming(f"`{name}`"):
            check_text(value)
        for option in options:
            if isinstance(option, inspect.LiteralType):
                choices = [str(choice) for choice in option.values]
                return _match(value, choices, f"`{name}` cannot be '{excerpt(value)}'")
    elif isinstance(value, int) and value.bit_length() > 63:
        raise UsageError(f"`{name}`: the number is too large.")
    elif not isinstance(value, int | float | None):
        raise UsageError(f"`{name}` cannot be a date, a time or binary data. Text needs quotes.")
    return value


def _mapping(value: dict[Any, Any], options: Iterable[inspect.Type], name: str) -> Any:
    for kind in options:
        if isinstance(kind, inspect.StructType):
            return _table(value, kind, name)
        if isinstance(kind, inspect.DictType):
            names = {key: f"{name}.{excerpt(key)}" for key in value}
            if isinstance(kind.value_type, inspect.StructType):
                for key in (key for key, item in value.items() if not isinstance(item, dict)):
                    raise UsageError(f"`{names[key]}` needs a table of its own, such as [{name}.NAME].")
            return {key: _convert(item, kind.value_type, names[key]) for key, item in value.items()}
    return {}


def _sequence(value: list[Any], options: Iterable[inspect.Type], name: str) -> list[Any]:
    for kind in options:
        if isinstance(kind, inspect.CollectionType):
            kinds = (kind.item_type,) * len(value)
        elif isinstance(kind, inspect.TupleType):
            kinds = kind.item_types
            if len(value) != len(kinds):
                raise UsageError(f"`{name}`: expected a list of {len(kinds)} values, got {len(value)}.")
        else:
            continue
        return [_convert(item, kinds[index], f"{name}[{index}]") for index, item in enumerate(value)]
    return []


def _table(table: dict[Any, Any], kind: inspect.StructType, name: str) -> Any:
    fields = {field.encode_name: field for field in kind.fields}
    prefix = f"{name}." if name else ""
    values: dict[str, Any] = {}
    for typed, value in table.items():
        key = _match(str(typed), list(fields), f"there is no setting `{prefix}{excerpt(typed)}`")
        if key in values:
            raise UsageError(f"`{prefix}{key}` is set twice. Remove one.")
        values[key] = _convert(value, fields[key].type, prefix + key)
    for key in (key for key, field in fields.items() if field.required and key not in values):
        raise UsageError(f"`{prefix}{key}` is missing. Add it.")
    try:
        return msgspec.convert(msgspec.to_builtins(values), kind.cls, strict=False)
    except (msgspec.ValidationError, UsageError) as error:
        problem, _, place = str(error).partition(" - at `$.")
        if place:
            problem = re.sub(r" \| null", "", problem).replace("Expected", "expected")
            problem = re.sub(r"`[\w |]+`", lambda word: _PLAIN_WORDS.get(word[0], word[0]), problem)
        key = place.rstrip("`") or _first_mentioned(problem, values)
        setting = prefix + key if key else name
        problem = problem.rstrip(".")
        raise UsageError(f"`{setting}`: {problem}." if setting else f"{problem}.") from None


def _first_mentioned(problem: str, keys: Iterable[str]) -> str:
    """Which key a table's own check complains of. The user's text, which is in quotes, does not count."""
    words = re.findall(r"\w+", re.sub(r"""(?<!\w)('.*?'|".*?")""", "", problem))
    return next((word for word in words if word in keys), "")


def _match(typed: str, choices: list[str], problem: str) -> str:
    by_spelling = {choice.lower().replace("-", "_"): choice for choice in choices}
    spelling = typed.strip().lower().replace("-", "_")
    if spelling in by_spelling:
        return by_spelling[spelling]
    close = difflib.get_close_matches(spelling[:100], by_spelling, n=1, cutoff=0.7)
    advice = f"Did you mean `{by_spelling[close[0]]}`?" if close else f"Choose from {', '.join(choices)}."
    raise UsageError(f"{problem}. {advice}")
