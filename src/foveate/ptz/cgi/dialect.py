"""A CGI request and its answer as a call and a reply, and how one maker's HTTP differs from another's.

A call's only argument is its `path`. Its name is Get for an inquiry, Stop for a Stop, and otherwise Set.
"""

from typing import Literal, NamedTuple

from msgspec import Struct

EXCERPT_LENGTH = 60


class CgiDialect(NamedTuple):
    name: str
    lines: str
    """A pattern for the lines of an answer that the driver reads. The others are dropped."""
    keep_alive: bool
    forbidden_means_login: bool
    """Whether HTTP 403 is about the login."""
    code_header: str = ""
    """The header that holds the protocol's own result."""


class CgiAnswer(Struct, frozen=True, omit_defaults=True):
    text: str = ""
    status: int = 200
    code: str = ""
    """The value of the dialect's `code_header`."""


class CgiError(Exception):
    """A request was not carried out, or may not have been. Only `busy` is worth repeating as it is."""

    def __init__(
        self, kind: Literal["lost", "denied", "garbled", "asleep", "busy", "refused"], reason: str
    ) -> None:
        self.kind, self.reason = kind, reason


def asleep() -> CgiError:
    return CgiError("asleep", "it is in standby; switch it on with its remote control or its web page")


def garbled(dialect: CgiDialect, answer: CgiAnswer) -> CgiError:
    what = f"HTTP {answer.status}" if answer.status != 200 else repr(answer.text[:EXCERPT_LENGTH])
    return CgiError(
        "garbled", f"it answers {what}, which is not {dialect.name}; check the protocol, address and port"
    )
