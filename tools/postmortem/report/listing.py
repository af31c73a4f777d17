"""The incidents in words, for the page, the terminal and other programs."""

import json
from pathlib import Path

from foveate.tools.bus import format
from foveate.tools.postmortem.report.incidents import Incident
from foveate.tools.postmortem.report.scan import Findings
from foveate.tools.postmortem.source import Excerpt

_PRINTED = 20


def default_name(excerpt: Excerpt) -> Path:
    if excerpt.recording.is_black_box:
        return Path(f"foveate-{format.local(excerpt.span_ns[1]):%Y%m%d-%H%M%S}.html")
    return Path(f"{excerpt.recording.path.stem}.html")


def description(incident: Incident) -> str:
    sentences = list(incident.notes)
    lasted = format.duration(((incident.end_ns or 0) - incident.start_ns) / 1e9)
    if incident.end_ns is None:
        sentences.append("it lasted to the end of this report")
    elif incident.times > 1:
        sentences.append(f"it happened {incident.times} times in {lasted}")
    elif incident.outcome:
        sentences.append(f"after {lasted}: {incident.outcome}")
    elif incident.end_ns > incident.start_ns:
        sentences.append(f"it lasted {lasted}")
    return " ".join(map(_sentence, sentences))


def count(findings: Findings) -> str:
    total = len(findings.incidents) + findings.unlisted
    return f"{total or 'No'} incident{'s' * (total != 1)}"


def visit_count(findings: Findings) -> str:
    total = len(findings.visits)
    return f"{total or 'No'} visit{'s' * (total != 1)}"


def as_text(findings: Findings, out: Path) -> str:
    lines = [
        f"{format.stamp(each.start_ns, 1)}  {each.camera or '(daemon)'}  {each.title}. {description(each)}"
        for each in findings.incidents[-_PRINTED:]
    ]
    which = f", of which these are the last {_PRINTED}" * (len(findings.incidents) > _PRINTED)
    return "\n".join(map(format.printable, [*lines, f"{count(findings)}{which}. Wrote {out}."]))


def as_json(findings: Findings, excerpt: Excerpt, out: Path) -> str:
    incidents = [
        {
            "kind": each.kind,
            "title": each.title,
            "camera": each.camera or None,
            "track": each.track,
            "time": format.iso(each.start_ns),
            "start_ns": each.start_ns,
            "end_ns": each.end_ns,
            "text": description(each),
        }
        for each in findings.incidents
    ]
    visits = [
        {
            "id": each.id,
            "camera": each.sender,
            "start": format.iso(each.start_wall_ns),
            "end": format.iso(each.end_wall_ns) if each.phase == "ended" else None,
            "zones": each.zones,
        }
        for each in findings.visits
    ]
    answer = {
        "out": str(out),
        "incidents": incidents,
        "unlisted": findings.unlisted,
        "visits": visits,
        "flaws": excerpt.flaws(),
    }
    return json.dumps(answer, indent=2)


def _sentence(text: str) -> str:
    """A name such as `control/main` keeps its case."""
    first = text.partition(" ")[0].rstrip(":")
    return (text[:1].upper() + text[1:] if first.isalpha() else text).rstrip(".") + "."
