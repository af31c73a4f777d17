"""V4L2's camera controls by the names that `v4l2-ctl` uses, and the port that sets them from a thread."""

import errno
import fcntl
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from foveate.ptz.transport.port import BackgroundCall, explain_device
from foveate.ptz.transport.rpc import ReplyQueue, RpcCall, RpcPort, RpcReply
from foveate.video import v4l2

SYSFS_DEVICES = Path("/sys/dev/char")
IDS = {
    "pan_absolute": 0x009A0908,
    "tilt_absolute": 0x009A0909,
    "zoom_absolute": 0x009A090D,
    "zoom_continuous": 0x009A090F,
    "pan_speed": 0x009A0920,
    "tilt_speed": 0x009A0921,
}
_CAMERA_CLASS = 0x009A0000
_DISABLED_OR_READ_ONLY = 0x0001 | 0x0004
_GONE = (errno.ENODEV, errno.ENXIO, errno.EBADF)


def _ranges(fd: int) -> dict[str, list[int]]:
    found = {}
    for name, control in IDS.items():
        query = v4l2.V4l2Queryctrl(id=control)
        try:
            fcntl.ioctl(fd, v4l2.QUERYCTRL, query)
        except OSError as error:
            if error.errno in (*_GONE, errno.ENOTTY):
                raise
            continue
        if not query.flags & _DISABLED_OR_READ_ONLY and query.minimum < query.maximum:
            found[name] = [query.minimum, query.maximum, max(query.step, 1)]
    return found


def _describe(fd: int) -> str:
    """The vendor, product and serial number of the USB device, which is the parent of the video interface."""
    number = os.fstat(fd).st_rdev
    usb = SYSFS_DEVICES / f"{os.major(number)}:{os.minor(number)}/device/.."
    files = (usb / name for name in ("idVendor", "idProduct", "serial"))
    return " ".join(file.read_text(errors="replace") for file in files if file.exists())


def _exchange(fd: int, request: int, values: dict[str, int]) -> dict[str, int]:
    """All in one request: pan and tilt are one UVC control, so writing one alone would undo the other."""
    entries = [v4l2.V4l2ExtControl(id=IDS[name], value=value) for name, value in values.items()]
    array = (v4l2.V4l2ExtControl * len(entries))(*entries)
    fcntl.ioctl(fd, request, v4l2.V4l2ExtControls(which=_CAMERA_CLASS, count=len(values), controls=array))
    return {name: entry.value for name, entry in zip(values, array, strict=True)}


class ControlPort(RpcPort):
    """Its calls are `describe`, `ranges`, `get` and `set`. A USB transfer may take seconds."""

    def __init__(self, device: str) -> None:
        self._device, self._fd = device, -1
        self._opening = BackgroundCall(lambda: [v4l2.open_device(device)])

    def _connect(self) -> bool:
        if opened := self._opening.result():
            self._fd, self._thread = opened[0], ThreadPoolExecutor(1, "uvc")
            self._latest: RpcCall | None = None
            self._gone: OSError | None = None
        return bool(opened)

    def read(self, now_ns: int) -> list[RpcReply]:
        if self._gone:
            raise self._gone
        return super().read(now_ns)

    def _perform(self, call: RpcCall, replies: ReplyQueue) -> None:
        self._latest = call
        self._thread.submit(self._work, self._fd, call, replies)

    def _work(self, fd: int, call: RpcCall, replies: ReplyQueue) -> None:
        if call is not self._latest:
            return  # It has waited for a stuck transfer, and is stale.
        try:
            result: Any = None
            if call.name == "ranges":
                result = _ranges(fd)
            elif call.name == "describe":
                result = _describe(fd)
            elif call.name == "get":
                result = _exchange(fd, v4l2.G_EXT_CTRLS, call.arguments)
            else:
                _exchange(fd, v4l2.S_EXT_CTRLS, call.arguments)
            replies.post(RpcReply.to(call, result))
        except OSError as error:
            if error.errno in (*_GONE, errno.ENOTTY) and call is self._latest:
                self._gone = error
            replies.post(RpcReply.failed(call, "refused", error.strerror or str(error)))

    def _disconnect(self) -> None:
        self._thread.submit(os.close, self._fd)
        self._thread.shutdown(wait=False)

    def explain(self, error: OSError) -> str:
        if error.errno == errno.ENOTTY:
            return f"{self._device} has no camera controls; a USB camera's first /dev/video node has them"
        return explain_device(self._device, error, "video")
