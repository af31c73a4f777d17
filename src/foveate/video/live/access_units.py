"""Joins the RTP payloads of H.264 or H.265 into pictures, without waiting for the next picture to begin.

FFmpeg hides RTP's end-of-picture marker, so its parser holds each picture back for a whole frame period. The
end can be told otherwise: a NAL unit's last fragment is shorter than the rest, and a camera cuts every
picture into the same number of slices. That guess is acted on only after it has proved right on this stream,
and never again once it has been wrong.
"""

from typing import NamedTuple

_START = b"\0\0\0\1"
_VALIDATION_PICTURES = 30
_MAX_PICTURE_BYTES = 32 << 20


class _Syntax(NamedTuple):
    header_bytes: int
    shift: int
    mask: int
    slices: range
    keys: frozenset[int]
    """Units that open a picture which needs no earlier one, or the parameters that are sent before it."""


SYNTAXES = {
    "h264": _Syntax(1, 0, 0x1F, range(1, 6), frozenset({5, 7})),
    "hevc": _Syntax(2, 1, 0x3F, range(32), frozenset({*range(16, 22), 33})),
}


class AccessUnit(NamedTuple):
    data: bytes
    pts: int | None
    key: bool


class AccessUnitAssembler:
    def __init__(self, codec: str) -> None:
        self._syntax = SYNTAXES[codec]
        self._parts: list[bytes] = []
        self._bytes = self._slices = 0
        self._pts: int | None = None
        self._key = False
        self._last_fragment = 0
        self._full_fragment = 0
        """The shortest fragment that was followed by more of its unit."""
        self._usual_slices: dict[bool, int] = {}
        """For keyframes and for other pictures."""
        self._seems_whole = False
        self._right_guesses = 0
        self._ever_wrong = False

    def add(self, payload: bytes, pts: int | None) -> list[AccessUnit]:
        """Take a payload as FFmpeg unwraps it, in which each unit has a start code. Return what it ends."""
        syntax, done = self._syntax, []
        opens = payload.startswith(_START)
        units = [unit for unit in payload.split(_START) if len(unit) > syntax.header_bytes] if opens else []
        kinds = [unit[0] >> syntax.shift & syntax.mask for unit in units]
        slices = [unit for unit, kind in zip(units, kinds, strict=True) if kind in syntax.slices]
        # The first bit after the header is set in a picture's first slice. Timestamps may repeat.
        if pts != self._pts or (slices and slices[0][syntax.header_bytes] & 0x80):
            self._right_guesses += self._seems_whole
            self._seems_whole = False
            if self._slices:
                self._usual_slices[self._key] = self._slices
                done.append(self._take())
        elif self._seems_whole and (slices or (not opens and self._last_fragment)):
            self._ever_wrong = True
        if not opens and self._last_fragment and pts == self._pts:
            self._full_fragment = min(self._full_fragment or self._last_fragment, self._last_fragment)
        if self._bytes > _MAX_PICTURE_BYTES:
            self._take()
        self._pts = pts
        self._parts.append(payload)
        self._bytes += len(payload)
        self._slices += len(slices)
        self._key |= not syntax.keys.isdisjoint(kinds)
        in_slice = kinds[-1] in syntax.slices if kinds else self._last_fragment > 0
        size = len(units[-1]) - syntax.header_bytes if units else len(payload)
        self._last_fragment = size if in_slice else 0
        if 0 < self._last_fragment < self._full_fragment and self._slices == self._usual_slices.get(
            self._key
        ):
            self._seems_whole = True
            if self._right_guesses >= _VALIDATION_PICTURES and not self._ever_wrong:
                done.append(self._take())
        return done

    def _take(self) -> AccessUnit:
        picture = AccessUnit(b"".join(self._parts), self._pts, self._key)
        self._parts, self._bytes, self._slices, self._key = [], 0, 0, False
        return picture
