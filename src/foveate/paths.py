"""Where sockets, state, models and caches live.

Each place follows its FOVEATE_* variable, then the directory that systemd gives the service, then XDG.
"""

import os
from pathlib import Path

import platformdirs

SERVICE_RUNTIME_DIR = Path("/run/foveate")


def _from_environment(*names: str) -> Path | None:
    return next((Path(value).absolute() for name in names if (value := os.environ.get(name))), None)


def runtime_dir() -> Path:
    """The folder in which a daemon started now would put its sockets."""
    if chosen := _from_environment("FOVEATE_RUNTIME_DIR", "RUNTIME_DIRECTORY"):
        return chosen
    session = _from_environment("XDG_RUNTIME_DIR")
    return session / "foveate" if session else Path(f"/tmp/foveate-{os.getuid()}")


def running_daemon_dir() -> Path:
    """The runtime folder that a client should use: the one named, the user's own daemon, or the service."""
    own = runtime_dir()
    if os.environ.get("FOVEATE_RUNTIME_DIR") or os.path.lexists(own / "bus.sock"):
        return own
    return SERVICE_RUNTIME_DIR if SERVICE_RUNTIME_DIR.is_dir() else own


def state_dir() -> Path:
    """Calibrations, run-time changes and black-box recordings."""
    return _from_environment("FOVEATE_STATE_DIR", "STATE_DIRECTORY") or platformdirs.user_state_path(
        "foveate"
    )


def models_dir() -> Path:
    """Detector models. It may be read-only."""
    if chosen := _from_environment("FOVEATE_MODELS"):
        return chosen
    service = _from_environment("STATE_DIRECTORY")
    return (service or platformdirs.user_data_path("foveate")) / "models"


def cache_dir() -> Path:
    """Whatever can be made again."""
    return _from_environment("CACHE_DIRECTORY") or platformdirs.user_cache_path("foveate")
