"""Makes a copy of a clip that browsers play. It runs as a program, whose memory goes with it."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from foveate.clips.encoder import MAX_FPS, RateLimit, configure_reduced
from foveate.clips.files import open_private
from foveate.errors import FoveateError
from foveate.video.encoding import add_h264, picture_for
from foveate.video.frame import Frame
from foveate.video.normalise import Normaliser


def convert(clip: Path, copy: Path, from_s: float, seconds: float) -> None:
    """Write that stretch of the clip, upright and reduced."""
    with av.open(f"file:{clip}", format="mp4") as source:
        stream = source.streams.video[0]
        stream.codec_context.thread_count = 1
        source.seek(round(from_s * av.time_base))
        with (
            open(copy, "wb", opener=open_private) as file,
            av.open(file, "w", "mp4") as container,
        ):
            encoded = None
            for frame, time_s in _frames(stream, from_s, seconds):
                if encoded is None:
                    encoded = add_h264(container, frame, MAX_FPS)
                    configure_reduced(encoded.codec_context, frame)
                container.mux(encoded.encode(picture_for(encoded.codec_context, frame, time_s)))
            if encoded is None:
                raise FoveateError(f"the clip has no picture from {from_s:g} s on.")
            container.mux(encoded.encode(None))


def _frames(stream: av.VideoStream, from_s: float, seconds: float) -> Iterator[tuple[Frame, float]]:
    """Damaged packets are passed over, such as the last of a clip that a kill has cut."""
    normalise, rate = Normaliser(), RateLimit()
    aspect = float(stream.sample_aspect_ratio or 1)
    assert isinstance(stream.container, InputContainer)
    for packet in stream.container.demux(stream):
        with suppress(av.FFmpegError):
            for picture in stream.decode(packet):
                if (time_s := picture.time - from_s) >= seconds:
                    return
                if time_s >= 0 and rate.admits(round(time_s * 1e9)):
                    yield normalise(picture, aspect), time_s


def main(clip: str, copy: str, from_s: str, seconds: str) -> int | str:
    os.nice(19)
    try:
        convert(Path(clip), Path(copy), float(from_s), float(seconds))
    except (av.FFmpegError, OSError) as error:
        return f"the clip cannot be converted: {error.strerror}."
    except FoveateError as error:
        return str(error)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
