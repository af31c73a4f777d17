"""Digest logins (RFC 7616) with the SHA-256 algorithm, which FFmpeg lacks."""

import hashlib
import re
import secrets
from collections.abc import Mapping

from foveate.urls import Url

Challenge = Mapping[str, str]

_FFMPEG_ALGORITHMS = ("MD5", "MD5-SESS")
_OUR_ALGORITHMS = ("SHA-256", "SHA256")
_PARAMETER = re.compile(r'(\w{1,20}) *= *(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))')


def digest_challenges(head: str) -> list[Challenge]:
    """Those in the header lines of a response. Values keep their escapes."""
    lines = re.findall(r"^WWW-Authenticate: *Digest ([^\r\n]*)", head, re.IGNORECASE | re.MULTILINE)
    return [
        {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(line)} for line in lines
    ]


def algorithm_of(challenge: Challenge) -> str:
    return challenge.get("algorithm", "MD5").upper()


def ffmpeg_answers(challenges: list[Challenge]) -> bool:
    """FFmpeg heeds only the last one. If it cannot answer that, it sends no login at all."""
    return not challenges or algorithm_of(challenges[-1]) in _FFMPEG_ALGORITHMS


def answerable(challenges: list[Challenge]) -> Challenge | None:
    return next((each for each in challenges if algorithm_of(each) in _OUR_ALGORITHMS), None)


def authorization(challenge: Challenge, url: Url, method: str, uri: str, count: int) -> str:
    """The value of the header, for the `count`th request under this challenge."""

    def digest(*parts: str) -> str:
        return hashlib.sha256(":".join(parts).encode(errors="surrogateescape")).hexdigest()

    realm, nonce = (re.sub(r"\\(.)", r"\1", challenge.get(name, "")) for name in ("realm", "nonce"))
    counted = (f"{count:08x}", secrets.token_hex(8), "auth") if "qop" in challenge else ()
    response = digest(
        digest(url.username, realm, url.password.reveal()), nonce, *counted, digest(method, uri)
    )
    quoted = {name: challenge[name] for name in ("realm", "nonce", "opaque") if name in challenge}
    quoted |= {"username": re.sub(r'["\\]', r"\\\g<0>", url.username), "uri": uri, "response": response}
    fields = [f'{name}="{value}"' for name, value in quoted.items()] + [f"algorithm={challenge['algorithm']}"]
    if counted:
        fields += [f"nc={counted[0]}", f'cnonce="{counted[1]}"', "qop=auth"]
    return f"Digest {', '.join(fields)}"
