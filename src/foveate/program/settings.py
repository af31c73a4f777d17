"""The table `[cameras.NAME.program]`."""

from typing import Annotated
from urllib.parse import quote

from msgspec import Meta, Struct

from foveate.urls import HIDDEN, AmbiguousLoginError, Secret, Url, parse_url
from foveate.video.picture_size import PictureSize, SizeOptions

SCHEMES = {"rtsp": 554, "rtsps": 322, "rtmp": 1935, "rtmps": 443}
"""Each with its usual port."""
MAX_DEFAULT_WIDTH = 1920
"""Of a picture that is no digital crop and has no `size`. Encoding 4K would take the cores from tracking."""


class ProgramSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    size: str | None = None
    """Such as `1280x720`. Unset, it follows the source."""
    aspect: str | None = None
    """Such as `9:16`. Unset, it is that of `size`, or else the source's."""
    url: str | None = None
    """The RTSP or RTMP address to push to. Unset, nothing is pushed."""
    stream_key: str | None = None
    """It is added to the path of `url`."""
    stream_key_file: str | None = None
    """A file that holds the key. Loading the config reads it into `stream_key`."""
    bit_rate_kbps: Annotated[int, Meta(ge=100, le=100_000)] = 6000
    verify_tls: bool = True
    """Whether an rtsps:// or rtmps:// server must show a certificate that can be trusted."""
    ca_file: str | None = None
    """A PEM file to trust in place of the system's authorities."""

    def __post_init__(self) -> None:
        SizeOptions.parse(self.size, self.aspect, "")
        if self.address is None and self.stream_key:
            raise ValueError("`stream_key` needs the server's address in `url`")

    def __repr__(self) -> str:
        return "ProgramSettings(...)"  # Its fields hold keys and passwords.

    @property
    def size_options(self) -> SizeOptions:
        return SizeOptions.parse(self.size, self.aspect, "")

    def output_size(self, picture: PictureSize, is_crop: bool) -> PictureSize:
        """The size in which a picture leaves the box. Its pixels are square, as many players assume."""
        picture = picture.with_square_pixels()
        return picture if is_crop else self.size_options.size_for(picture, MAX_DEFAULT_WIDTH)

    @property
    def address(self) -> Url | None:
        """With the stream key. Show only `shown_url`."""
        if self.url is None:
            return None
        scheme, _, rest = self.url.strip().partition("://")
        if scheme.lower() not in SCHEMES:
            raise ValueError(f"`url` must begin with one of {', '.join(f'{each}://' for each in SCHEMES)}")
        try:
            url = parse_url(scheme.lower(), rest)
        except AmbiguousLoginError:
            raise ValueError("in the password of `url`, write / ? and # as %2F, %3F and %23") from None
        except ValueError:
            raise ValueError("the host or port in `url` is malformed") from None
        path, mark, query = url.tail.reveal().partition("?")
        if key := (self.stream_key or "").strip():
            path = f"{path.rstrip('/')}/{key}"
            mark = "&" if mark and "?" in key else mark
        if not path.strip("/"):
            raise ValueError("`url` needs a path or a stream key, as in rtsp://127.0.0.1:8554/talk")
        # A line break would end a line of the protocol, and FFmpeg reads options after a space.
        return url._replace(tail=Secret(quote(path + mark + query, safe="!#$%&'()*+,/:;=?@[]")))

    @property
    def port(self) -> int:
        """0 without a `url`."""
        return url.port or SCHEMES[url.scheme] if (url := self.address) else 0

    @property
    def shown_url(self) -> str | None:
        """Without login and path, since any part of a path may be a stream key."""
        return (url := self.address) and f"{url.scheme}://{url.authority}/{HIDDEN}"
