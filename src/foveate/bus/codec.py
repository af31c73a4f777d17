"""How topics and messages look on the wire."""

from typing import Any, TypeVar

import msgpack
import msgspec

from foveate.bus.messages import KINDS, Message

_T = TypeVar("_T")

KIND_OF = {schema: kind for kind, schema in KINDS.items()}
_DECODERS = {kind.encode(): msgspec.msgpack.Decoder(schema) for kind, schema in KINDS.items()}


def topic(kind: str, sender: str | None = None) -> bytes:
    """The topic of one sender or, without one, the prefix of the whole kind."""
    return (f"{kind}/{sender}/" if sender else f"{kind}/").encode()


def worker_name(kind: str, cameras: tuple[str, ...]) -> str:
    """The sender of a worker's `health`, such as `control/left+right`."""
    return f"{kind}/{'+'.join(cameras)}" if cameras else kind


def split_worker_name(name: str) -> tuple[str, list[str]]:
    """The kind and the cameras. Only for recordings, which hold nothing else; `status` has both as fields."""
    kind, _, cameras = name.partition("/")
    return kind, cameras.split("+") if cameras else []


def _from_numpy(scalar: Any) -> Any:
    return scalar.item()


def pack(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_from_numpy)


def unpack(data: bytes, schema: type[_T]) -> _T:
    """Raises ValueError if `data` is not msgpack, or not of that schema."""
    try:
        return msgspec.convert(msgpack.unpackb(data), schema, builtin_types=(bytes,))
    except (msgpack.UnpackException, msgspec.ValidationError, TypeError) as error:
        raise ValueError(str(error) or "not msgpack") from None


def decode(topic: bytes, data: bytes) -> Message | None:
    """The typed message, or None for a kind that only a newer daemon knows."""
    decoder = _DECODERS.get(topic.partition(b"/")[0])
    return decoder.decode(data) if decoder else None
