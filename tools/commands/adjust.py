"""`foveate adjust`: show, change and restore the settings that a running daemon can change."""

import json
from typing import Annotated, Any

import typer

from foveate.errors import UsageError
from foveate.tools.options import CameraName, Json, print_json, typed_value

app = typer.Typer()


@app.command()
def adjust(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME[=VALUE]]...", help="Such as shot=close, or home='[10, -5, 2]'."),
    ] = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Give the named settings the config's values again.")
    ] = False,
    camera: CameraName = "",
    as_json: Json = False,
) -> None:
    """Show or change settings of the running daemon: those of control, tracking and detection.

    Alone it lists them all, and with names just those. Changes act at once and outlast a restart, and the
    config is not rewritten. The value `unset` gives a setting its default, whatever the config says.
    """
    from foveate.bus.client import ask
    from foveate.bus.requests import Adjust, Status

    status = ask(Status())
    if camera and camera not in status["config"]["cameras"]:
        cameras = ", ".join(status["config"]["cameras"])
        raise UsageError(f"there is no camera {camera[:40]!r}. Name one of {cameras}.")
    known = _adjustable(status["config"], camera)
    parts = [word.partition("=") for word in words or ()]
    if any(not name.strip() for name, _, _ in parts):
        raise UsageError("write NAME=VALUE without spaces, such as shot=close.")
    if restore and (not parts or any(equals for _, equals, _ in parts)):
        raise UsageError("--restore takes the names of settings, without values.")
    names = [_full_name(name, [*known, *status["overrides"]], camera) for name, _, _ in parts]
    changes = {
        name: None if restore else typed_value(value)
        for name, (_, equals, value) in zip(names, parts, strict=True)
        if equals or restore
    }
    if changes:
        ask(Adjust(settings=changes))
        status = ask(Status())
        known = _adjustable(status["config"], camera)
    shown = {name: known.get(name) for name in names or known}
    if as_json:
        print_json(shown)
        return
    for name, value in shown.items():
        text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
        print(f"{name} = {text}{'  (adjusted)' * (name in status['overrides'])}")


def _adjustable(config: dict[str, Any], camera: str) -> dict[str, Any]:
    """The values in force by dotted name, of one camera or of all."""
    values = {f"detection.{key}": value for key, value in config["detection"].items()}
    for name, tables in config["cameras"].items():
        if camera in ("", name):
            for table in ("tracking", "control"):
                values |= {f"cameras.{name}.{table}.{key}": value for key, value in tables[table].items()}
            values[f"cameras.{name}.zones"] = tables["zones"]
    return values


def _full_name(typed: str, names: list[str], camera: str) -> str:
    """The dotted name that ends in what was typed."""
    from difflib import get_close_matches

    from foveate.config.validation import excerpt

    def plain(name: str) -> str:
        return "." + name.strip().lower().replace("-", "_")

    ours = [name for name in names if not camera or name.startswith(("detection.", f"cameras.{camera}."))]
    found = {typed} & set(ours) or {name for name in ours if plain(name).endswith(plain(typed))}
    if len(found) > 1:
        raise UsageError(f"several cameras have `{excerpt(typed)}`. Name one with --camera.")
    if found:
        return found.pop()
    keys = [name.rpartition(".")[2] for name in names]
    close = get_close_matches(typed[-100:].rpartition(".")[2], keys, n=1, cutoff=0.7)
    advice = f"Did you mean `{close[0]}`?" if close else "`foveate adjust` lists those that can."
    raise UsageError(f"no setting `{excerpt(typed)}` can be changed while running. {advice}")
