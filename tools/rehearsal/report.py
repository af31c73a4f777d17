"""A rehearsal's results as a table, and as plots."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from rich import box
from rich.table import Table

from foveate.control.settings import FOVEA
from foveate.sim.scenarios import LEAD_IN_S
from foveate.tools.figures import Figure
from foveate.tools.rehearsal.runs import CaseResult, Row

MOVING = ("walk", "dodge")
"""The scenarios on which controllers are compared."""
_COLOURS = {"foveate": "C0", "pid": "C1", "pid-oracle": "C2", "move-and-wait": "C7"}
_LINEAR_UP_TO_DEG = 1.0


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
    controllers = list(dict.fromkeys(row.controller for row in rows))
    result = Table("scenario", box=box.SIMPLE_HEAD, title="RMS pointing error, and time in the fovea")
    for heading in ("delay", *controllers):
        result.add_column(heading, justify="right", no_wrap=True)
    for (name, delay_ms), case in _by_case(rows).items():
        cells = (f"{row.rms_deg:.2f}° {row.fovea_share:4.0%}" for row in case.values())
        result.add_row(name, f"{delay_ms} ms", *cells)
    return result


def verdict(rows: Sequence[Row]) -> str:
    shares = [f"{fmean(each):.2f} of {controller}'s" for controller, each in ratios(rows).items()]
    names = " and ".join(name for name in MOVING if any(row.scenario == name for row in rows))
    return f"On {names}, Foveate's error averages {', '.join(shares)}." if shares else ""


def write_plots(folder: Path, results: Sequence[CaseResult]) -> None:
    """One picture for each scenario, with a column for each delay: the pan above, and the error below."""
    for name in dict.fromkeys(result.row.scenario for result in results):
        own = [result for result in results if result.row.scenario == name]
        delays_ms = list(dict.fromkeys(result.row.delay_ms for result in own))
        figure = Figure((1 + 6 * len(delays_ms), 7), layout="constrained")
        grid = figure.subplots(2, len(delays_ms), sharex=True, sharey="row", squeeze=False)
        for delay_ms, (pans, errors) in zip(delays_ms, grid.T, strict=True):
            column = [result for result in own if result.row.delay_ms == delay_ms]
            for row, samples in column:
                times_s, ours = [sample.t_s for sample in samples], row.controller == "foveate"
                style = {
                    "color": _COLOURS[row.controller],
                    "linewidth": 1.5 if ours else 0.8,
                    "zorder": 2 + ours,
                }
                pans.plot(times_s, [sample.aim.pan_deg for sample in samples], **style)
                label = f"{row.controller} {row.rms_deg:.2f}°"
                errors.plot(times_s, [sample.error_deg for sample in samples], label=label, **style)
            pans.plot(times_s, [sample.pan_deg for sample in samples], "k:", label="the face", zorder=4)
            pans.set_title(f"{name}, video {delay_ms} ms late")
            pans.legend(loc="best")
            errors.axhline(
                FOVEA * samples[0].aim.view_deg, color="k", linestyle="--", label="the fovea's edge"
            )
            errors.set_yscale("symlog", linthresh=_LINEAR_UP_TO_DEG, linscale=0.5, subs=range(2, 10))
            errors.yaxis.set_major_formatter("{x:g}")
            errors.set(xlabel=f"Seconds (the first {LEAD_IN_S:g} are not scored)", ylim=(0, 100))
            errors.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=3, frameon=False)
            for axes in (pans, errors):
                axes.grid(alpha=0.3)
                axes.margins(x=0)
        grid[0, 0].set_ylabel("Pan (degrees)")
        grid[1, 0].set_ylabel("Pointing error (degrees)")
        figure.savefig(folder / f"{name}.png", dpi=100)
