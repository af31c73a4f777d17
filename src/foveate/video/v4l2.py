"""The V4L2 requests that we make, with their structures, from linux/videodev2.h."""

import ctypes
import os

_u32, _s32, _text32 = ctypes.c_uint32, ctypes.c_int32, ctypes.c_char * 32


def _u32s(names: str) -> list[tuple[str, type[ctypes.c_uint32]]]:
    return [(name, _u32) for name in names.split()]


class V4l2Capability(ctypes.Structure):
    _fields_ = (
        ("driver", ctypes.c_char * 16),
        ("card", _text32),
        ("bus_info", _text32),
        *_u32s("version capabilities device_caps"),
        ("reserved", _u32 * 3),
    )


class V4l2Fmtdesc(ctypes.Structure):
    _fields_ = (
        *_u32s("index type flags"),
        ("description", _text32),
        ("pixelformat", _u32),
        ("reserved", _u32 * 4),
    )


class V4l2Frmsizeenum(ctypes.Structure):
    """Of its union, only the discrete size."""

    _fields_ = (*_u32s("index pixel_format type width height"), ("reserved", _u32 * 6))


class V4l2Frmivalenum(ctypes.Structure):
    """Of its union, only the discrete interval, which is also the shortest of a range."""

    _fields_ = (*_u32s("index pixel_format width height type numerator denominator"), ("reserved", _u32 * 6))


class V4l2Input(ctypes.Structure):
    _fields_ = (
        ("index", _u32),
        ("name", _text32),
        *_u32s("type audioset tuner"),
        ("std", ctypes.c_uint64),
        ("reserved", _u32 * 5),
    )


class V4l2Queryctrl(ctypes.Structure):
    _fields_ = (
        *_u32s("id type"),
        ("name", _text32),
        *((name, _s32) for name in ("minimum", "maximum", "step", "default_value")),
        ("flags", _u32),
        ("reserved", _u32 * 2),
    )


class V4l2ExtControl(ctypes.Structure):
    _fields_ = (*_u32s("id size reserved"), ("value", _s32), ("padding", _u32))


class V4l2ExtControls(ctypes.Structure):
    _fields_ = (
        *_u32s("which count error_idx request_fd reserved"),
        ("controls", ctypes.POINTER(V4l2ExtControl)),
    )


def _request(number: int, argument: type[ctypes.Structure], direction: int = 3) -> int:
    """_IOWR('V', number, argument), or _IOR with a `direction` of 2."""
    return direction << 30 | ctypes.sizeof(argument) << 16 | ord("V") << 8 | number


QUERYCAP = _request(0, V4l2Capability, direction=2)
ENUM_FMT = _request(2, V4l2Fmtdesc)
ENUMINPUT = _request(26, V4l2Input)
QUERYCTRL = _request(36, V4l2Queryctrl)
G_EXT_CTRLS = _request(71, V4l2ExtControls)
S_EXT_CTRLS = _request(72, V4l2ExtControls)
ENUM_FRAMESIZES = _request(74, V4l2Frmsizeenum)
ENUM_FRAMEINTERVALS = _request(75, V4l2Frmivalenum)


def open_device(path: str) -> int:
    return os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
