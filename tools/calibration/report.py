"""Showing how far calibration has come, and what it found."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from foveate.calibration import Calibration
from foveate.calibration.procedure import Progress
from foveate.ptz.profile import Axis

_MOUNTINGS = {
    (False, False): "upright",
    (True, False): "pan runs backwards, as in a mirrored picture",
    (False, True): "tilt runs backwards",
    (True, True): "pan and tilt run backwards, as when hung upside down",
}


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar on a terminal, and otherwise a line for each stage."""
    console = Console(stderr=True, highlight=False)
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def show(stage: str, share: float) -> None:
            if not console.is_terminal and stage != bar.tasks[0].description:
                with suppress(OSError):  # A closed pipe must not keep the head from returning.
                    print(stage, file=console.file)
            bar.update(task, description=stage, completed=share)

        yield show


def _turning(axis: Axis) -> str:
    speeds = axis.speeds_dps
    return f"{speeds[0]:.1f} to {speeds[-1]:.1f}°/s in {len(speeds)} codes, {axis.acceleration_dps2:.0f}°/s²"


def summary(calibration: Calibration) -> str:
    profile = calibration.profile
    view = f"{profile.view_at(0):.1f}°"
    rows = {
        "Head": profile.name,
        "Mounting": _MOUNTINGS[calibration.flipped],
        "Video delay": f"{calibration.video_delay_s * 1000:.0f} ms",
        "Command delay": f"{profile.command_delay_s * 1000:.0f} ms",
        "Pan": _turning(profile.pan),
        "Tilt": _turning(profile.tilt),
        "View": f"{view}, fixed",
    }
    if speeds := profile.zoom_speeds:
        rows["View"] = f"{view} to {profile.view_at(1):.1f}° ({profile.magnification_at(1):.1f}×)"
        rows["Zoom"] = f"{1 / speeds[0]:.1f} to {1 / speeds[-1]:.1f} s from end to end"
    return "\n".join(f"{name:<15}{text}" for name, text in rows.items())
