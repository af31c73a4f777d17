"""Telling systemd how the daemon is. Outside a service this does nothing."""

import importlib
import os
from types import ModuleType

from foveate.errors import UsageError


def under_systemd() -> bool:
    return "NOTIFY_SOCKET" in os.environ


def systemd_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(f"systemd.{name}")
    except ImportError:
        raise UsageError(
            "running as a systemd service needs systemd-python. Install gcc, pkg-config and libsystemd-dev, "
            "then install Foveate again with the extra `systemd`."
        ) from None


class Notifier:
    def __init__(self) -> None:
        self._daemon = systemd_module("daemon") if under_systemd() else None
        self._summary = ""

    def alive(self, summary: str) -> None:
        """Feed the watchdog, and keep the line that `systemctl status` shows up to date."""
        line = " ".join(summary.split())  # A line break would begin another assignment.
        self.send("WATCHDOG=1" if line == self._summary else f"WATCHDOG=1\nSTATUS={line}")
        self._summary = line

    def send(self, text: str) -> None:
        if self._daemon:
            self._daemon.notify(text)
