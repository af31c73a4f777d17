"""Topic filters as people type them."""

from collections.abc import Sequence

from foveate.errors import UsageError
from foveate.recording.format import RECORDED_KINDS, kind_of

_CAMERA_WORKERS = ("capture", "tracking", "control")


def prefixes(filters: Sequence[str] | None) -> tuple[str, ...]:
    """`track` is a whole kind, `track/main` one topic, and `*/main` all of one camera. None is everything."""
    found = []
    for typed in (part for text in filters or () for part in text.split(",") if part.strip()):
        kind, _, sender = typed.strip().strip("/").partition("/")
        kind, sender = kind.lower(), sender.removesuffix("*").rstrip("/")
        kinds = [k for k in RECORDED_KINDS if kind == "*" or k.removesuffix("s") == kind.removesuffix("s")]
        if not kinds:
            raise UsageError(f"there is no topic {typed!r}. Topics begin with {', '.join(RECORDED_KINDS)}.")
        found += [f"{k}/{sender}/" if sender else f"{k}/" for k in kinds]
        if kind == "*" and sender:
            found += [f"health/{worker}/{sender}/" for worker in _CAMERA_WORKERS]
    return tuple(found) or ("",)


def without(kind: str, wanted: tuple[str, ...]) -> tuple[str, ...]:
    spelt_out = [f"{each}/" for each in RECORDED_KINDS] if "" in wanted else wanted
    return tuple(prefix for prefix in spelt_out if kind_of(prefix) != kind)
