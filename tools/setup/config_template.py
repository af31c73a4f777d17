"""A config that is yet to be written, and its text."""

import json
from dataclasses import dataclass, field

from foveate.config.model import VERSION
from foveate.errors import UsageError
from foveate.ptz.address import PtzAddress
from foveate.tools.setup.v4l2 import VideoDevice

_SOURCES = "A V4L2 device, rtsp://host/path, http://host/path or a video file"
_NETWORK_SCHEMES = "rtsp://", "rtsps://", "http://", "https://"
_HEADS = "visca:///dev/ttyUSB0, visca+udp://host, pelco-d:///dev/ttyUSB0, uvc:///dev/video0"
_HTTP_HEADS = "onvif://host, panasonic://host, canon://host"


@dataclass(repr=False)  # It holds passwords.
class ConfigTemplate:
    name: str
    source: str
    device: VideoDevice | None = None
    head: PtzAddress | None = None
    ptz: str = ""
    """As typed, where it holds a login of its own that `head` would not show."""
    username: str = ""
    password: str = ""
    other_heads: list[PtzAddress] = field(default_factory=list)
    """Heads that may be this camera's."""
    clips: bool = False
    """Whether to keep a picture and a clip of each visit."""


def config_text(templates: list[ConfigTemplate]) -> str:
    lines = ["# Check this file with `foveate doctor`. A running daemon takes changes with `foveate reload`."]
    lines.append(f"version = {VERSION}")
    for template in templates:
        lines += ["", *_camera(template), *_clips(template), *_video(template), *_control(template)]
    return "\n".join(lines) + "\n"


def printable(text: str) -> str:
    """Replace control characters by spaces, for one line of a comment or a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _camera(template: ConfigTemplate) -> list[str]:
    lines = [
        f"[cameras.{template.name}]",
        _comment(template.device.name if template.device else _SOURCES),
        _setting("source", template.source),
    ]
    if not template.head:
        lines.append(_comment(f"The head: {_HEADS},"))
        lines.append(_comment(f"{_HTTP_HEADS}, digital (a moving crop of the picture) or none"))
    lines.append(_setting("ptz", template.ptz or str(template.head or "none")))
    if template.other_heads:
        lines.append(_comment("These heads answered. If one carries this camera, use its line instead."))
        lines += [_comment(_setting("ptz", str(head))) for head in template.other_heads]
    if template.username:
        lines.append(
            _comment("The login counts as typed. `password_file` keeps the password out of this file.")
        )
        lines += [_setting("username", template.username), _setting("password", template.password)]
    return lines


def _clips(template: ConfigTemplate) -> list[str]:
    return [
        _comment(
            "Keep a picture and a clip of each visit. `foveate doctor` says for how long they will last."
        ),
        *(f"{table}.save = {json.dumps(template.clips)}" for table in ("pictures", "clips")),
    ]


def _video(template: ConfigTemplate) -> list[str]:
    table = ["", f"[cameras.{template.name}.video]"]
    if template.device and (inputs := template.device.analogue_inputs):
        sockets = ", ".join(f"{number} is {name}" for number, name in inputs.items())
        return [
            *table,
            _comment(f"The socket that the camera is plugged into: {sockets}"),
            _setting("input", min(inputs)),
            _comment("The camera's television standard: NTSC for an EVI-D30, PAL for an EVI-D31"),
            _comment(_setting("standard", "NTSC")),
        ]
    if template.device and (mode := template.device.best_mode()):
        settings = [_setting(key, value) for key, value in mode._asdict().items()]
        return [*table, _comment("A smaller picture takes less processor time."), *settings]
    if template.source.lower().startswith(_NETWORK_SCHEMES):
        saving = 'While nobody is in view, decode only keyframes. "all" decodes every frame.'
        return [*table, _comment(saving), _setting("idle", "keyframes")]
    return []


def _control(template: ConfigTemplate) -> list[str]:
    if not template.head:
        return []
    return [
        "",
        f"[cameras.{template.name}.control]",
        _comment("How much of a person to show: close, medium or full. Unset, a real head keeps its zoom."),
        _comment(_setting("shot", "medium")),
    ]


def _comment(text: str) -> str:
    return f"# {printable(text)}"


def _setting(key: str, value: str | float) -> str:
    if not isinstance(value, str):
        return f"{key} = {value:g}"
    try:
        value.encode()
    except UnicodeEncodeError:
        raise UsageError(f"the {key} is not UTF-8 text, which is all that a config can hold.") from None
    # TOML's basic strings are JSON's, except that they forbid DEL too.
    return f"{key} = " + json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
