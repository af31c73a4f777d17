"""A rehearsal's results as a table, and as plots."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from rich import box
from rich.table import Table

from foveate.control.settings import FOVEA
from foveate.tools.figures import Axes, Figure
from foveate.tools.rehearsal.measures import pan_acceleration
from foveate.tools.rehearsal.runs import CaseResult, Row

MOVING = ("walk", "dodge")
"""The scenarios on which controllers are compared."""
_COLOURS = {"foveate": "C0", "predictive": "C3", "pid": "C1", "pid-oracle": "C2", "move-and-wait": "C7"}
_PANELS = ("Pan (degrees)", "Tilt (degrees)", "Pan acceleration (views/s²)", "Pointing error (degrees)")
_LINEAR_UP_TO = 1.0
_LEGEND = (
    "RMS pointing error; time with the face in the fovea, in the middle half and anywhere in the picture; "
    "reversals of pan and of tilt; RMS pan acceleration in view widths/s²"
)


def _by_case(rows: Sequence[Row]) -> dict[tuple[str, int], dict[str, Row]]:
    cases: dict[tuple[str, int], dict[str, Row]] = {}
    for row in rows:
        cases.setdefault((row.scenario, row.delay_ms), {})[row.controller] = row
    return cases


def ratios(rows: Sequence[Row]) -> dict[str, list[float]]:
    """For each baseline, Foveate's error over its error in each case of walk and dodge."""
    found: dict[str, list[float]] = {}
    for (name, _), case in _by_case(rows).items():
        for controller, row in case.items():
            if name in MOVING and "foveate" in case and controller != "foveate":
                found.setdefault(controller, []).append(case["foveate"].rms_deg / row.rms_deg)
    return found


def table(rows: Sequence[Row]) -> Table:
    title = next((f"Foveate's style is {row.style}" for row in rows if row.style), None)
    result = Table(
        "case", "controller", box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), title=title, caption=_LEGEND
    )
    for heading in ("error", "fovea", "held", "shown", "reversals", "accel."):
        result.add_column(heading, justify="right")
    for (name, delay_ms), case in _by_case(rows).items():
        for index, row in enumerate(case.values()):
            result.add_row(
                "" if index else f"{name} {delay_ms} ms",
                row.controller,
                f"{row.rms_deg:.2f}°",
                *(f"{share:.0%}" for share in (row.fovea_share, row.held_share, row.in_picture_share)),
                f"{row.pan_reversals:3} {row.tilt_reversals:3}",
                f"{row.acceleration:.2f}",
            )
        result.add_section()
    return result


def _name(row: Row) -> str:
    return f"{row.controller} {row.style}" if row.style else row.controller


def verdict(rows: Sequence[Row]) -> str:
    shares = [f"{fmean(each):.2f} times {controller}'s" for controller, each in ratios(rows).items()]
    names = " and ".join(name for name in MOVING if any(row.scenario == name for row in rows))
    text = f"On {names}, Foveate's error averages {', '.join(shares)}."
    if all(row.style != "tight" for row in rows):
        text += " The style smooth accepts error for calm motion. Give `--style tight` for the least error."
    return text if shares else ""


def frames_out(rows: Sequence[Row]) -> int:
    return sum(round((1 - row.in_picture_share) * row.frames) for row in rows)


def video_verdict(rows: Sequence[Row]) -> str:
    """A line for each controller and delay, over all the people who were followed."""
    totals: dict[str, list[Row]] = {}
    for row in rows:
        totals.setdefault(f"{_name(row)} at {row.delay_ms} ms", []).append(row)
    return "\n".join(
        f"With {name}, the face is out of the picture in {frames_out(own)} "
        f"of {sum(row.frames for row in own)} frames."
        for name, own in totals.items()
    )


def write_plots(folder: Path, results: Sequence[CaseResult]) -> None:
    """One picture for each scenario, with a column for each delay."""
    for name in dict.fromkeys(result.row.scenario for result in results):
        own = [result for result in results if result.row.scenario == name]
        delays_ms = list(dict.fromkeys(result.row.delay_ms for result in own))
        figure = Figure((1 + 6 * len(delays_ms), 11), layout="constrained")
        grid = figure.subplots(len(_PANELS), len(delays_ms), sharex=True, sharey="row", squeeze=False)
        for delay_ms, column in zip(delays_ms, grid.T, strict=True):
            _plot_case(column, [result for result in own if result.row.delay_ms == delay_ms])
            column[0].set_title(f"{name}, video {delay_ms} ms late")
            column[-1].set_xlabel(f"Seconds (scored from {own[0].scored_from_s:g})")
        for axes, label in zip(grid[:, 0], _PANELS, strict=True):
            axes.set_ylabel(label)
        figure.savefig(folder / f"{name}.png", dpi=100)


def _plot_case(column: Sequence[Axes], results: Sequence[CaseResult]) -> None:
    pans, tilts, accelerations, errors = column
    for row, samples, _ in results:
        times_s, ours = [sample.t_s for sample in samples], row.controller == "foveate"
        line: dict[str, Any] = {
            "color": _COLOURS[row.controller],
            "linewidth": 1.6 if ours else 0.7,
            "zorder": 2 + ours,
        }
        label = (
            f"{_name(row)}: {row.rms_deg:.2f}°, held {row.held_share:.0%}, "
            f"reversals {row.pan_reversals} and {row.tilt_reversals}, acceleration {row.acceleration:.2f}"
        )
        pans.plot(times_s, [sample.aim.pan_deg for sample in samples], **line)
        tilts.plot(times_s, [sample.aim.tilt_deg for sample in samples], **line)
        accelerations.plot(*pan_acceleration(samples), **line)
        errors.plot(times_s, [sample.error_deg for sample in samples], label=label, **line)
    pans.plot(times_s, [sample.pan_deg for sample in samples], "k:", label="the face", zorder=4)
    tilts.plot(times_s, [sample.tilt_deg for sample in samples], "k:", zorder=4)
    pans.legend(loc="best")
    errors.axhline(FOVEA * samples[0].aim.view_deg, color="k", linestyle="--", label="the fovea's edge")
    for axes in (accelerations, errors):
        axes.set_yscale("symlog", linthresh=_LINEAR_UP_TO, linscale=0.5, subs=range(2, 10))
        axes.yaxis.set_major_formatter("{x:g}")
    errors.set_ylim(0, 100)
    errors.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25), frameon=False)
    for axes in column:
        axes.grid(alpha=0.3)
        axes.margins(x=0)
