"""`foveate simulate`: a virtual head for Foveate or any other client."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from foveate.sim.quirks import QUIRKS, parse_quirks, usage

app = typer.Typer()


def _quirk_list() -> str:
    lines = (
        f"{usage(name)}: {quirk.summary}" + (f" ({', '.join(quirk.protocols)})." if quirk.protocols else ".")
        for name, quirk in QUIRKS.items()
    )
    return "Quirks:\n\n" + "\n\n".join(lines)


@app.command(epilog=_quirk_list())
def simulate(
    protocol: Annotated[
        Literal["visca", "visca+udp", "visca+tcp", "pelco-d", "pelco-d+tcp", "panasonic", "canon", "onvif"],
        typer.Argument(
            case_sensitive=False, help="Serial ones get a pseudo-terminal, the others a loopback port."
        ),
    ] = "visca",
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="The default is the protocol's own; 0 takes any free one."),
    ] = None,
    link: Annotated[Path | None, typer.Option(help="Give the pseudo-terminal this name too.")] = None,
    baud: Annotated[int | None, typer.Option(help="9600 for VISCA and 2400 for Pelco-D by default.")] = None,
    model: Annotated[str | None, typer.Option(help="The VISCA profile. The default is evi-d30.")] = None,
    cameras: Annotated[int, typer.Option(min=1, max=7, help="Heads on the line, numbered from 1.")] = 1,
    raw: Annotated[bool, typer.Option("--raw", help="VISCA over UDP without Sony's header.")] = False,
    one_way: Annotated[bool, typer.Option("--one-way", help="Never answer.")] = False,
    quirk: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Misbehave as some real cameras do; see below. May be repeated."),
    ] = None,
    loss: Annotated[float, typer.Option(min=0, max=1, help="The share of messages lost each way.")] = 0.0,
    delay_ms: Annotated[float, typer.Option(min=0, max=10_000, help="Added to each round trip.")] = 0.0,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Serve a virtual pan/tilt/zoom head, and print what it is told and where it points."""
    from foveate.sim.servers.channel_model import LineFaults
    from foveate.tools.simulator import run_simulator, served_address

    options = {
        "baud": baud,
        "profile": model,
        "framing": "raw" if raw else None,
        "replies": "no" if one_way else None,
    }
    address = served_address(protocol, options, cameras, port, link)
    faults = LineFaults(one_way=one_way, loss=loss, delay_s=delay_ms / 2000)
    quirks = parse_quirks(quirk or (), address.scheme, address.driver.folder)
    run_simulator(address, cameras, quirks, faults, link, seconds, as_json)
