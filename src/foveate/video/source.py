"""The `source` setting as people type it, and what can be checked without opening the video."""

import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from foveate.errors import FoveateError, UsageError
from foveate.urls import AmbiguousLoginError, Url, looks_like_url, parse_url, redact

Kind = Literal["file", "device", "rtsp", "http", "unix"]

_NETWORK_KINDS: dict[str, Kind] = {"rtsp": "rtsp", "rtsps": "rtsp", "http": "http", "https": "http"}
_FORMS = "a video file, /dev/video0, rtsp://host/path or http://host/path"
_MAX_CHARACTERS = 4096
_DEVICE = re.compile(r"/dev/(?!shm/)")


@dataclass(frozen=True, slots=True)
class Source:
    """Where video comes from. `str` and `repr` are redacted."""

    kind: Kind
    location: str = field(repr=False)
    """An absolute path, or a URL with its credentials. Never show it."""
    redacted: str
    url: Url | None = field(default=None, repr=False)
    """Only a network source has one."""

    @property
    def is_file(self) -> bool:
        return self.kind == "file"

    @property
    def is_encrypted(self) -> bool:
        return self.location.startswith(("rtsps:", "https:"))

    def __str__(self) -> str:
        return self.redacted


def parse_source(
    text: str, username: str | None = None, password: str | None = None, *, folder: Path | None = None
) -> Source:
    """Understand a source, or raise UsageError. A relative path starts from `folder` or the working one.

    `username` and `password` count as typed, and go before any in the URL, which are percent-encoded.
    """
    text = text.strip()
    if not text or not text.isprintable():
        raise UsageError(f"the video source is empty or holds a control character: give {_FORMS}")
    if len(text) > _MAX_CHARACTERS:
        raise UsageError(f"the video source is longer than {_MAX_CHARACTERS} characters: give {_FORMS}")
    match = re.match(r"([a-z][a-z0-9+.-]*)://(.*)", text, re.IGNORECASE)
    scheme, rest = (match[1].lower(), match[2]) if match else ("", text)
    if scheme in _NETWORK_KINDS:
        return _network_source(scheme, rest, username, password)
    if scheme not in ("", "file", "v4l2", "unix"):
        raise UsageError(f"video cannot be read from {scheme}:// addresses: give {_FORMS}")
    if text.isdecimal():
        rest = f"/dev/video{text}"
    if scheme == "file" and not (rest := unquote(rest)).isprintable():
        raise UsageError(f"the video source holds a control character: give {_FORMS}")
    path = (folder or Path.cwd()) / os.path.expanduser(rest)  # noqa: PTH111
    location = str(path.absolute())
    if not scheme and looks_like_url(text) and not os.path.lexists(location):
        raise UsageError("the video source looks like an address: begin it with rtsp:// or http://")
    if scheme == "unix":
        return Source("unix", location, f"unix://{location}")
    return Source("device" if scheme == "v4l2" or _DEVICE.match(location) else "file", location, location)


def _network_source(scheme: str, rest: str, username: str | None, password: str | None) -> Source:
    try:
        url = parse_url(scheme, rest).with_login(username, password)
    except AmbiguousLoginError:
        raise UsageError(
            "it is unclear where the password in the video address ends. Put it in the `password` setting"
            " as it is, or write / ? # in a password as %2F %3F %23, and @ in a path as %40."
        ) from None
    except ValueError:
        raise UsageError(
            f"the video address needs a host, and any port from 1 to 65535: {scheme}://host:554/path"
        ) from None
    if url.password and not url.username:
        raise UsageError("the video source has a password but no user: set `username`")
    return Source(_NETWORK_KINDS[scheme], url.reveal(), str(url), url)


def check_source(source: Source) -> None:
    """Raise one clear error for a file or device that is missing, forbidden or plainly not video."""
    if source.kind == "file":
        check_file(Path(source.location))
    elif source.kind == "device":
        _check_device(Path(source.location))


def check_file(path: Path) -> None:
    status = _status(path, "video file", "check the path")
    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "not an ordinary file"
        raise UsageError(f"{path} is {what}: name a video file")
    if not os.access(path, os.R_OK):
        raise FoveateError(f"this user may not read the video file {path}: check its permissions")
    if not status.st_size:
        raise FoveateError(f"the video file {path} is empty")


def _check_device(path: Path) -> None:
    status = _status(path, "video device", "plug the camera in, or see `ls /dev/v4l/by-id`")
    if not stat.S_ISCHR(status.st_mode):
        raise UsageError(f"{path} is not a video device: name one such as /dev/video0")
    if not os.access(path, os.R_OK | os.W_OK):
        raise FoveateError(
            f"this user may not open {path}: run `sudo usermod -aG video $USER` and log in again"
        )


def _status(path: Path, what: str, advice: str) -> os.stat_result:
    try:
        return path.stat()
    except FileNotFoundError:
        raise UsageError(f"the {what} {redact(str(path))} does not exist: {advice}") from None
    except OSError as error:
        raise FoveateError(f"cannot reach the {what} {redact(str(path))}: {error.strerror}") from None
