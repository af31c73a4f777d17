"""`foveate calibrate`: measure a camera from its own picture."""

import json
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from foveate.tools.options import Ptz, named_config

app = typer.Typer()


@app.command()
def calibrate(
    config: Annotated[Path | None, typer.Argument(help="The TOML file that `foveate run` takes.")] = None,
    camera: Annotated[str, typer.Option(help="Which camera of the config, if there are several.")] = "",
    source: Annotated[
        str | None, typer.Option(help="In place of a config: /dev/video0 or rtsp://host/path.")
    ] = None,
    ptz: Ptz = None,
    same_head: Annotated[
        bool,
        typer.Option("--same-head", help="Measure nothing: keep the calibration for the head's new address."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Measure a camera's delays, directions, speeds and lens, for the daemon to steer by.

    The head turns and zooms for a minute or so, and then returns to where it was. Point it at something
    with detail, such as shelves, and stop the daemon first. Ctrl-C breaks off and takes the head back;
    a second Ctrl-C stops it where it is.
    """
    from foveate.calibration import path_of, save
    from foveate.config import overrides
    from foveate.tools.calibration import preflight, report
    from foveate.tools.calibration.live import calibrate_live
    from foveate.tools.calibration.readdress import readdress
    from foveate.tools.service_files import as_owner

    loaded = named_config(config, source, ptz)
    if config:
        preflight.store_for(config)
    loaded, _ = overrides.load_applied(loaded)  # Limits that were set while running bind it too.
    name = loaded.camera_name(camera)
    path = path_of(name)
    if same_head:
        calibration, notes, seconds = readdress(name, loaded.cameras[name]), list[str](), 0.0
        done = f"Kept {path} for the head at {loaded.cameras[name].ptz_address}"
    else:
        head = preflight.checked_head(name, loaded.cameras[name])
        with report.showing_progress() as progress:
            calibration, notes, seconds = calibrate_live(name, loaded.cameras[name], head, progress)
        with as_owner(path):
            save(name, calibration)
        done = f"Measured in {seconds:.0f} s and stored in {path}"
    if as_json:
        facts = {"camera": name, "path": str(path), "seconds": round(seconds, 1), "notes": notes}
        print(json.dumps(facts | msgspec.to_builtins(calibration)))
    else:
        ending = f"{done}. The daemon uses it from its next start."
        print(report.summary(calibration), "", *notes, ending, sep="\n")
