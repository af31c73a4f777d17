"""Makes CURVE keys, in ZeroMQ's own certificate files."""

import json
import os
import re
from pathlib import Path

import zmq.auth

from foveate.errors import FoveateError

DAEMON = "daemon"
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def make(folder: Path, subscribers: list[str]) -> str:
    """Make the keys that are missing, and return a config table that admits these subscribers."""
    umask = os.umask(0o077)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (DAEMON, *subscribers):
            if not any(os.path.lexists(folder / f"{name}{end}") for end in (".key", ".key_secret")):
                zmq.auth.create_certificates(folder, name)
        keys = {name: zmq.auth.load_certificate(folder / f"{name}.key")[0].decode() for name in subscribers}
    except (OSError, ValueError) as error:
        raise FoveateError(f"cannot make keys in {folder}: {error}") from None
    finally:
        os.umask(umask)
    secret = (folder / f"{DAEMON}.key_secret").absolute()
    return "\n".join(
        [
            f"# Give each subscriber its own .key_secret file, and {DAEMON}.key.",
            "[publish]",
            'listen = "0.0.0.0:5570"',
            f"secret_key_file = {json.dumps(str(secret), ensure_ascii=False)}",
            "subscribers = [",
            *(f'    "{key}",  # {name}' for name, key in keys.items()),
            "]",
        ]
    )
