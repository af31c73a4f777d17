"""The report as one HTML page. It is built as a tree, so whatever a recording says stays text."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from importlib import resources
from xml.etree.ElementTree import Element, tostring

from foveate.bus.messages import Visit
from foveate.tools.bus import format
from foveate.tools.postmortem.report import listing, plots
from foveate.tools.postmortem.report.incidents import Incident
from foveate.tools.postmortem.report.leadup import lead_up
from foveate.tools.postmortem.report.scan import Findings
from foveate.tools.postmortem.report.visits import MAX_LISTED
from foveate.tools.postmortem.source import Excerpt
from foveate.tools.postmortem.stills import Still, stills

EXPLAINED, PICTURED = 100, 12
"""So many of the latest incidents get their lead-up, and so many a plot and stills as well."""

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STILL_OFFSETS_NS = (-2_000_000_000, 0, 1_500_000_000)
_OVERVIEW_STILLS = 6


def render(findings: Findings, excerpt: Excerpt) -> str:
    start_ns, end_ns = excerpt.span_ns
    numbered = list(enumerate(findings.incidents, 1))
    sections = [
        _section("incidents", listing.count(findings), *_index(findings, numbered)),
        _section("visits", listing.visit_count(findings), *_visits(findings.visits)),
        *(_camera(name, findings, numbered, excerpt) for name in findings.traces),
    ]
    if numbered:
        sections.insert(
            1, _section("lead-up", "What led up to each", *_details(numbered, findings.cameras, excerpt))
        )
    if manifest := findings.manifest:
        settings = json.dumps({"config": manifest.config, "calibrations": manifest.calibrations}, indent=2)
        summary = _tag("summary", f"Settings and calibration, as Foveate {manifest.product} recorded them")
        sections.append(_tag("details", summary, _tag("pre", settings)))
    period = "It holds no messages."
    if excerpt.recording.contents.counts:
        period = (
            f"{format.stamp(start_ns)} to {format.stamp(end_ns)} ({format.local(start_ns):UTC%z}), "
            f"{format.duration((end_ns - start_ns) / 1e9)}"
        )
    links = [
        ("incidents", "Incidents"),
        ("visits", "Visits"),
        *((f"camera-{name}", f"Plots of {name}") for name in findings.traces),
    ]
    header = _tag(
        "header",
        _tag("h1", "Foveate report"),
        _tag("p", f"{excerpt.recording.path.name} · {period}", class_="quiet"),
        _tag("nav", *(_tag("a", text, href=f"#{anchor}") for anchor, text in links)),
        *(_tag("p", flaw, class_="flaw") for flaw in excerpt.flaws()),
    )
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        _tag("title", f"Foveate report: {excerpt.recording.path.name}"),
        _tag("style", resources.files(__package__).joinpath("style.css").read_text()),
    )
    page = _tag("html", head, _tag("body", header, _tag("main", *sections)), lang="en")
    return "<!doctype html>\n" + tostring(page, "unicode", "html")


def _index(findings: Findings, numbered: list[tuple[int, Incident]]) -> Iterator[Element]:
    if not numbered:
        yield _tag(
            "p", "No lost or switched target, stall, restart, head error or manual takeover was found."
        )
        return
    if findings.unlisted:
        yield _tag(
            "p", f"The earliest {findings.unlisted} are not listed. --until brings them in.", class_="flaw"
        )
    rows = [_row(number, each, explained=number > len(numbered) - EXPLAINED) for number, each in numbered]
    yield _table(("", "Time", "Camera", "Incident", "What happened"), rows)


def _visits(visits: list[Visit]) -> Iterator[Element]:
    if len(visits) > MAX_LISTED:
        yield _tag("p", f"The last {MAX_LISTED} are listed. --until brings in others.", class_="flaw")
    if visits:
        yield _table(("Start", "Camera", "Track", "Stayed", "Zones"), map(_visit_row, visits[-MAX_LISTED:]))


def _visit_row(visit: Visit) -> Element:
    stayed = format.duration((visit.end_wall_ns - visit.start_wall_ns) / 1e9)
    cells = (
        _time(visit.start_wall_ns, format.stamp(visit.start_wall_ns, 1)),
        visit.sender,
        f"#{visit.track}",
        stayed if visit.phase == "ended" else "to the end of the recording",
        format.zone_times(visit.zones),
    )
    return _tag("tr", *(_tag("td", cell) for cell in cells))


def _table(columns: Iterable[str], rows: Iterable[Element]) -> Element:
    heads = (_tag("th", name, scope="col") for name in columns)
    return _tag("div", _tag("table", _tag("thead", _tag("tr", *heads)), _tag("tbody", *rows)), class_="wide")


def _row(number: int, incident: Incident, explained: bool) -> Element:
    title = _tag("a", incident.title, href=f"#incident-{number}") if explained else incident.title
    return _tag(
        "tr",
        _tag("td", str(number), class_="number"),
        _tag("td", _time(incident.start_ns, format.stamp(incident.start_ns, 1))),
        _tag("td", incident.camera or "all"),
        _tag("th", title, scope="row"),
        _tag("td", listing.description(incident)),
    )


def _details(numbered: list[tuple[int, Incident]], cameras: list[str], excerpt: Excerpt) -> Iterator[Element]:
    recording, incidents = excerpt.recording, [each for _, each in numbered]
    if len(numbered) > PICTURED:
        limits = f"The last {PICTURED} have plots"
        if len(numbered) > EXPLAINED:
            limits += f", and the last {EXPLAINED} words"
        yield _tag("p", f"{limits}. For any other, report again with --around and its time.", class_="quiet")
    for number, incident in numbered[-EXPLAINED:]:
        found = lead_up(recording, incident, incidents, cameras)
        when = format.clock(incident.start_ns, 1)
        heading = f"{incident.title} at {when}" + f", camera {incident.camera}" * bool(incident.camera)
        parts = [
            _tag("h3", _tag("span", str(number), class_="number"), _tag("span", heading)),
            _tag("p", listing.description(incident)),
            *([_tag("p", found.verdict, class_="verdict")] if found.verdict else []),
            _tag("ul", *(_tag("li", fact) for fact in found.facts)),
            _tag("ol", *(_timeline_entry(*line, incident) for line in found.timeline)),
        ]
        if incident.camera and number > len(numbered) - PICTURED:
            if svg := plots.timeline(found.traces, _incidents_of(incident.camera, numbered), plots.CLOSE_UP):
                parts.append(_plot(svg, f"The seconds around {heading}"))
            times_ns = (incident.start_ns + offset_ns for offset_ns in _STILL_OFFSETS_NS)
            parts.append(_strip(stills(recording, incident.camera, times_ns)))
        yield _tag("article", *parts, id=f"incident-{number}")


def _timeline_entry(time_ns: int, text: str, incident: Incident) -> Element:
    side = "before" if time_ns <= incident.start_ns else "after"
    return _tag("li", _time(time_ns, format.clock(time_ns)), _tag("span", text), class_=side)


def _camera(name: str, findings: Findings, numbered: list[tuple[int, Incident]], excerpt: Excerpt) -> Element:
    traces, (start_ns, end_ns) = findings.traces[name], excerpt.span_ns
    svg = plots.timeline(traces, _incidents_of(name, numbered), list(plots.PANELS))
    parts = [
        _plot(svg, "Angles, mode, score, latency and drops over time")
        if svg
        else _tag("p", "Nothing to plot.")
    ]
    if iterations := traces.iterations:
        mean = sum(count * frames for count, frames in iterations.items()) / iterations.total()
        parts += [
            _tag("h3", f"Mean shift iterations: {mean:.1f} on average"),
            _image("image/svg+xml", plots.histogram(iterations), "Histogram of mean shift iterations"),
        ]
    elif svg:
        parts.append(_tag("p", "The tracks report no mean shift iterations.", class_="quiet"))
    times_ns = (start_ns + (end_ns - start_ns) * (n + 1) // _OVERVIEW_STILLS for n in range(_OVERVIEW_STILLS))
    parts.append(_strip(stills(excerpt.recording, name, times_ns)))
    return _section(f"camera-{name}", f"Camera {name}", *parts)


def _incidents_of(camera: str, numbered: list[tuple[int, Incident]]) -> list[tuple[int, Incident]]:
    return [(number, each) for number, each in numbered if each.camera in ("", camera)]


def _strip(found: list[Still]) -> Element:
    return _tag("div", *map(_still, found), class_="stills")


def _still(still: Still) -> Element:
    time_ns, picture, tracks = still
    caption = f"{format.clock(time_ns)}, frame {picture.frame}"
    boxes = []
    for track in tracks.tracks if tracks and picture.width and picture.height else ():
        sizes = zip(
            ("left", "top", "width", "height"), track.box, (picture.width, picture.height) * 2, strict=True
        )
        place = ";".join(f"{side}:{value / whole:.2%}" for side, value, whole in sizes)
        role = "target" if tracks and track.id == tracks.target else "other"
        boxes.append(_tag("span", _tag("i", str(track.id)), class_=f"{track.state} {role}", style=place))
    frame = _tag("div", _image("image/jpeg", picture.jpeg, caption), *boxes)
    return _tag("figure", frame, _tag("figcaption", caption))


def _plot(svg: bytes, alt: str) -> Element:
    return _tag("div", _image("image/svg+xml", svg, alt), class_="wide plot")


def _image(media_type: str, data: bytes, alt: str) -> Element:
    return _tag("img", src=f"data:{media_type};base64,{b64encode(data).decode()}", alt=alt)


def _time(time_ns: int, text: str) -> Element:
    return _tag("time", text, datetime=format.iso(time_ns))


def _section(anchor: str, title: str, *children: Element) -> Element:
    return _tag("section", _tag("h2", title), *children, id=anchor)


def _tag(name: str, /, *content: Element | str, **attributes: str) -> Element:
    """The content is either elements or one text."""
    element = Element(name, {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()})
    for item in content:
        if isinstance(item, str):
            element.text = item
        else:
            element.append(item)
    return element
