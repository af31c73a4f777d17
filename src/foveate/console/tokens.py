"""The token that opens the console."""

import logging
import secrets
from pathlib import Path

from foveate.atomic_write import ordinary_file, replace_file
from foveate.console.settings import ConsoleSettings, is_token
from foveate.errors import FoveateError

log = logging.getLogger(__name__)

TOKEN_FILE = "console-token"


def token_for(settings: ConsoleSettings, state_dir: Path) -> str | None:
    """The configured token or, if one is needed all the same, this box's own, which is made on first use."""
    if settings.token or not settings.needs_token:
        return settings.token
    path = state_dir / TOKEN_FILE
    try:
        token = ordinary_file(path).read_text("utf-8-sig", "replace").strip()
    except FileNotFoundError:
        token = secrets.token_urlsafe(24)
        replace_file(path, f"{token}\n".encode(), 0o600)
    except OSError as error:
        raise FoveateError(f"cannot read the console's token {path}: {error.strerror}.") from None
    if not is_token(token):
        raise FoveateError(f"{path} holds no token of 16 to 256 characters. Delete it to have one made.")
    log.info("the token is in %s", path)
    return token
