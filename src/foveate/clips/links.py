"""The console's addresses of pictures, clips and the program.

A browser sends no token with `<img>`, `<video>` or a link in an alert. So where the console has a token, an
address carries a signature made with it, which opens that one file for a limited time.
"""

import hmac
import time

VALID_S = 7 * 86_400
_STEP_S = 3600  # A list that is fetched again keeps its addresses, and a page need not load them anew.
_FOR_EVER = 10**11 - 1


def picture_url(camera: str, visit: str, token: str | None) -> str:
    """Without scheme and host."""
    return _signed(f"/api/cameras/{camera}/visits/{visit}/picture.jpg", token)


def clip_url(camera: str, visit: str, token: str | None, part: int = 1) -> str:
    file = "clip.mp4" if part == 1 else f"clip.{part}.mp4"
    return _signed(f"/api/cameras/{camera}/visits/{visit}/{file}", token)


def program_url(camera: str, token: str | None) -> str:
    """It is typed into a player once, so it holds until the token changes."""
    path = f"/api/cameras/{camera}/program.mjpg"
    return f"{path}?key={_key(path, _FOR_EVER, token)}" if token else path


def is_signed(path: str, key: str, token: str) -> bool:
    """Whether `key`, from the address's query, opens `path` now."""
    until = key.partition("-")[0]
    if not (key.isascii() and until.isdecimal() and len(until) < 12 and time.time() < int(until)):
        return False
    return hmac.compare_digest(key, _key(path, int(until), token))


def _signed(path: str, token: str | None) -> str:
    until = int(time.time() + VALID_S) // _STEP_S * _STEP_S
    return f"{path}?key={_key(path, until, token)}" if token else path


def _key(path: str, until: int, token: str) -> str:
    signature = hmac.digest(token.encode(), f"{until} {path}".encode(errors="replace"), "sha256")
    return f"{until}-{signature[:16].hex()}"
