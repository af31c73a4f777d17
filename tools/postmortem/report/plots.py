"""The report's figures, as SVG."""

import io
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from foveate.tools.bus import format
from foveate.tools.figures import Axes, Figure, rc_context, ticker
from foveate.tools.postmortem.report.incidents import Incident
from foveate.tools.postmortem.report.traces import Traces

PANELS = {
    "pan": "Pan (°)",
    "tilt": "Tilt (°)",
    "place": "Place in the\npicture (%)",
    "zoom": "Zoom (×)",
    "mode": "Mode",
    "score": "Score",
    "latency": "Latency (ms)",
    "drops": "Drops a\nsecond",
}
CLOSE_UP = ("pan", "tilt", "place", "mode", "score")

_STYLE: dict[Any, object] = {
    "svg.fonttype": "none",
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3ad",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebee",
    "legend.frameon": False,
    "lines.linewidth": 1.1,
}
# The Okabe–Ito palette, which stays apart for colour-blind readers.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
_ALARM = "#d55e00"
_WIDTH_IN, _LEFT, _RIGHT = 11.0, 0.085, 0.85
_PANEL_IN, _MODE_IN, _TOP_IN, _BOTTOM_IN = 1.15, 0.16, 0.25, 0.4
_TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400)
_MAX_TICKS = 9
_LABEL_SHARE = 0.025  # Of the time axis: the room that an incident's number needs.
_SILENCE_S = 0.7  # A line breaks where nothing came for so long.
_HEALTH_SILENCE_S = 2.5
_HEALTH_PANELS = ("latency", "drops")

_Line = tuple[str, np.ndarray, np.ndarray]


def timeline(
    traces: Traces, incidents: Sequence[tuple[int, Incident]], panels: Sequence[str]
) -> bytes | None:
    """The panels that have anything to show, over one time axis. The incidents come with their numbers."""
    lines = {panel: _lines(traces, panel) for panel in panels}
    shown = [panel for panel in panels if lines[panel] or (panel == "mode" and traces.modes)]
    if not shown:
        return None
    heights = [max(0.5, _MODE_IN * (len(traces.modes) + 1)) if p == "mode" else _PANEL_IN for p in shown]
    with rc_context(_STYLE):
        figure = Figure((_WIDTH_IN, (height := sum(heights) + _TOP_IN + _BOTTOM_IN)))
        figure.subplots_adjust(_LEFT, _BOTTOM_IN / height, _RIGHT, 1 - _TOP_IN / height, hspace=0.2)
        rows = figure.subplots(len(shown), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
        for axes, panel in zip(rows, shown, strict=True):
            if panel == "mode":
                _draw_modes(axes, traces)
            else:
                _draw_lines(axes, panel, lines[panel])
            axes.set_ylabel(PANELS[panel])
            axes.yaxis.set_label_coords(-0.075, 0.5)
        _mark(list(rows), traces, incidents)
        _clock_axis(rows[-1], traces)
        return _svg(figure)


def histogram(iterations: Counter[int]) -> bytes:
    with rc_context(_STYLE):
        figure = Figure((5.5, 2.4), layout="constrained")
        axes = figure.subplots()
        axes.bar(
            list(iterations), [100 * n / iterations.total() for n in iterations.values()], color=_COLOURS[0]
        )
        axes.set(xlabel="Mean shift iterations for one track in one frame", ylabel="Share (%)")
        axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
        return _svg(figure)


def _lines(traces: Traces, panel: str) -> list[_Line]:
    lines = []
    for (name, label), series in sorted(traces.series.items(), key=lambda item: item[0][1]):
        if name == panel:
            times_s, values = series.line(_HEALTH_SILENCE_S if panel in _HEALTH_PANELS else _SILENCE_S)
            if len(values) and not (panel == "zoom" and np.nanmax(values) == np.nanmin(values) == 1):
                lines.append((label, times_s, values))
    if panel == "drops" and lines:
        return [line for line in lines if np.nanmax(line[2]) > 0] or [("none", *lines[0][1:])]
    return lines


def _draw_lines(axes: Axes, panel: str, lines: list[_Line]) -> None:
    for number, (label, times_s, values) in enumerate(lines):
        colour = _COLOURS[1 if label == "target" else number % len(_COLOURS)]
        axes.plot(times_s, values, color=colour, label=format.printable(label)[:24], solid_capstyle="round")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1.2)
    low, high = axes.get_ylim()
    if panel == "latency":
        axes.set_yscale("log")
        axes.set_ylim(min(0.9, max(0.01, min(np.nanmin(v) for _, _, v in lines) / 2)), max(2 * high, 11))
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_locator(ticker.NullLocator())
        return
    axes.yaxis.set_major_locator(ticker.MaxNLocator(4, integer=panel == "drops"))
    if panel in ("score", "drops"):
        axes.set_ylim(min(low, -0.05), max(high, 1.05))
    elif panel in ("pan", "tilt") and high - low < 4:  # Or a head at rest would fill the panel with noise.
        axes.set_ylim((low + high) / 2 - 2, (low + high) / 2 + 2)


def _draw_modes(axes: Axes, traces: Traces) -> None:
    for row, bins in enumerate(traces.modes.values()):
        edges_s = np.flatnonzero(np.diff(bins, prepend=False, append=False)).reshape(-1, 2) * traces.bin_s
        axes.broken_barh([(a, b - a) for a, b in edges_s], (row - 0.35, 0.7), color=_COLOURS[0], linewidth=0)
    axes.set_yticks(range(len(traces.modes)), [format.printable(mode)[:10] for mode in traces.modes], size=8)
    axes.set_ylim(-0.6, len(traces.modes) - 0.4)


def _mark(rows: list[Axes], traces: Traces, incidents: Sequence[tuple[int, Incident]]) -> None:
    spans, free_s = [], -np.inf
    for number, incident in incidents:
        start_s = max(0, (incident.start_ns - traces.start_ns) / 1e9)
        end_s = traces.seconds if incident.end_ns is None else (incident.end_ns - traces.start_ns) / 1e9
        if start_s > traces.seconds or end_s < 0:
            continue
        spans.append((start_s, end_s - start_s))
        if start_s >= free_s:
            free_s = start_s + _LABEL_SHARE * traces.seconds * max(1, len(str(number)) / 2)
            place = rows[0].get_xaxis_transform()
            rows[0].text(
                start_s, 1.03, str(number), transform=place, color=_ALARM, weight="bold", ha="center"
            )
    for axes in rows:
        limits = axes.get_ylim()
        axes.broken_barh(
            spans, (limits[0], limits[1] - limits[0]), color=_ALARM, alpha=0.1, zorder=0, linewidth=0
        )
        axes.vlines([start_s for start_s, _ in spans], *limits, color=_ALARM, linewidth=0.6)
        axes.set_ylim(limits)


def _clock_axis(axes: Axes, traces: Traces) -> None:
    days_s = _TICKS_S[-1] * np.ceil(traces.seconds / _MAX_TICKS / _TICKS_S[-1])
    step_s = next((step for step in _TICKS_S if traces.seconds / step <= _MAX_TICKS), days_s)
    start = format.local(max(traces.start_ns, 0))
    of_day_s = (start - start.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds()
    form = "%H:%M:%S" if step_s < 60 else "%H:%M" if traces.seconds < 86_400 else "%m-%d %H:%M"
    axes.set_xlim(0, traces.seconds)
    axes.xaxis.set_major_locator(ticker.MultipleLocator(step_s, -of_day_s % step_s))
    axes.xaxis.set_major_formatter(
        ticker.FuncFormatter(
            lambda at_s, _: format.local(traces.start_ns + round((at_s + 0.01) * 1e9)).strftime(form)
        )
    )


def _svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return file.getvalue()
