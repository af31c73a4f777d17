"""Turns what a person typed into typed settings, and names the setting at fault when it cannot."""

import difflib
import re
from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect

from foveate.errors import UsageError

_T = TypeVar("_T")

_PLAIN_WORDS = {
    "`int`": "a whole number",
    "`float`": "a number",
    "`str`": "text",
    "`bool`": "true or false",
    "`object`": "a table",
    "`array`": "a list",
}


def convert(data: object, schema: type[_T], name: str = "") -> _T:
    """Keys and fixed choices match in any letter case, and with `-` for `_`."""
    return cast(_T, _convert(data, inspect.type_info(schema), name))


def _convert(value: Any, kind: inspect.Type, name: str) -> Any:
    """Builds tables from the inside out, as msgspec's own errors leave out the keys of a dict."""
    if isinstance(kind, inspect.UnionType):
        for option in kind.types:
            value = _convert(value, option, name) if not isinstance(value, msgspec.Struct) else value
    elif isinstance(kind, inspect.StructType) and isinstance(value, dict):
        return _table(value, kind, name)
    elif isinstance(kind, inspect.DictType) and isinstance(value, dict):
        if isinstance(kind.value_type, inspect.StructType):
            for key in (key for key, item in value.items() if not isinstance(item, dict)):
                raise UsageError(f"`{name}.{key}` needs a table of its own, such as [{name}.NAME].")
        return {key: _convert(item, kind.value_type, f"{name}.{key}") for key, item in value.items()}
    elif isinstance(kind, inspect.CollectionType) and isinstance(value, list | tuple):
        return [_convert(item, kind.item_type, f"{name}[{index}]") for index, item in enumerate(value)]
    elif isinstance(kind, inspect.LiteralType) and isinstance(value, str):
        return _match(value, [str(choice) for choice in kind.values], f"`{name}` cannot be {value!r}")
    return value


def _table(table: dict[str, Any], kind: inspect.StructType, name: str) -> Any:
    fields = {field.encode_name: field for field in kind.fields}
    prefix = f"{name}." if name else ""
    values: dict[str, Any] = {}
    for typed, value in table.items():
        key = _match(typed, list(fields), f"there is no setting `{prefix}{typed}`")
        if key in values:
            raise UsageError(f"`{prefix}{key}` is set twice. Remove one.")
        values[key] = _convert(value, fields[key].type, prefix + key)
    for key in (key for key, field in fields.items() if field.required and key not in values):
        raise UsageError(f"`{prefix}{key}` is missing. Add it.")
    try:
        return msgspec.convert(msgspec.to_builtins(values), kind.cls, strict=False)
    except (msgspec.ValidationError, UsageError) as error:
        problem, _, place = str(error).partition(" - at `$.")
        problem = re.sub(r" \| null", "", problem)
        problem = (
            re.sub(r"`\w+`", lambda word: _PLAIN_WORDS.get(word[0], word[0]), problem) if place else problem
        )
        setting = prefix + place.rstrip("`") if place else name
        problem = problem.replace("Expected", "expected").rstrip(".")
        raise UsageError(f"`{setting}`: {problem}." if setting else f"{problem}.") from None


def _match(typed: str, choices: list[str], complaint: str) -> str:
    by_spelling = {choice.lower().replace("-", "_"): choice for choice in choices}
    spelling = typed.strip().lower().replace("-", "_")
    if spelling in by_spelling:
        return by_spelling[spelling]
    close = difflib.get_close_matches(spelling, by_spelling, n=1, cutoff=0.7)
    mend = f"Did you mean `{by_spelling[close[0]]}`?" if close else f"Choose from {', '.join(choices)}."
    raise UsageError(f"{complaint}. {mend}")
