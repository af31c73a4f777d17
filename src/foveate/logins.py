"""Limits failed logins, since cameras lock an account after as few as five.

The count is kept in the runtime folder, so it holds for all processes together and across their restarts.
An account is a host with one user name and password. A service is one use of it: a stream, or a head.
"""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from foveate import paths
from foveate.urls import Secret, Url

MOST_REFUSALS = 2
"""For all the services of an account together, within SHARED_WAIT_S."""
SHARED_WAIT_S = 300.0
WAITS_S = (600.0, 1200.0, 1800.0)
"""For a service after its first, second and later refusals. Others of its account get their turn first."""
RESTART_WAIT_S = 30.0
"""The first wait of a login that has worked: some cameras refuse every login while they start."""
ADVICE = (
    "So that the account is not locked, the same login is next tried in some minutes, or after"
    " `foveate reload` or `foveate doctor --retry-login`"
)
MISSING = "it needs a username and password"

POLL_S = 0.05
"""How soon to ask again while other logins are under way."""

_LONGEST_TRY_S = 20.0
_LOCK_TRIES, _LOCK_POLL_S = 50, 0.001


class _Service(Struct):
    accepted_s: float = 0.0
    refused_s: list[float] = []
    """The latest refusals since it was last accepted."""
    trying: tuple[int, float] | None = None
    """The process that is logging in, and since when."""


class _Account(Struct):
    version: int = 1
    services: dict[str, _Service] = {}


class LoginGate:
    """Call `begin` before a login, and then `accepted`, `refused` or, with no verdict, `abandoned`."""

    def __init__(self, host: str, username: str, password: Secret, service: str) -> None:
        # Sixteen bits tell a corrected password from the wrong one, and are too few to find it by.
        name = _digest(f"{host} {username}", 8) + _digest(password.reveal(), 2)
        self._path, self._service = _folder() / name, _digest(service, 2)
        self._account = _Account()

    def begin(self, *, stopping: bool = False) -> bool:
        """Whether a login may be tried now. One to stop a head always may, if that login has ever worked."""
        with self._shared() as own:
            now_s = time.time()
            if stopping and own.accepted_s:
                return True
            trying = self._trying(now_s)
            # While the password is known to be right, a recorder's many channels need not take turns.
            proven = any(now_s - s.accepted_s < _LONGEST_TRY_S for s in self._account.services.values())
            spent = len(self._counted(own, now_s)) + (0 if proven else len(trying))
            if self._waits(own, now_s) or own in trying or spent >= MOST_REFUSALS:
                return False
            own.trying = os.getpid(), now_s
            return True

    def is_waiting(self) -> bool:
        """Whether refusals hold the login back, rather than other logins whose verdict is still to come."""
        with self._shared() as own:
            now_s = time.time()
            return self._waits(own, now_s) or len(self._counted(own, now_s)) >= MOST_REFUSALS

    def accepted(self) -> None:
        with self._shared() as own:
            own.accepted_s, own.refused_s, own.trying = time.time(), [], None

    def refused(self) -> None:
        with self._shared() as own:
            own.refused_s, own.trying = [*own.refused_s, time.time()][-len(WAITS_S) - 1 :], None

    def abandoned(self) -> None:
        with self._shared() as own:
            own.trying = None

    @staticmethod
    def _waits(own: _Service, now_s: float) -> bool:
        waits_s = (RESTART_WAIT_S, *WAITS_S) if own.accepted_s else WAITS_S
        count = min(len(own.refused_s), len(waits_s))
        return count > 0 and 0 <= now_s - own.refused_s[-1] < waits_s[count - 1]

    def _counted(self, own: _Service, now_s: float) -> list[float]:
        """A service that was being refused while this one worked says nothing about this one's password."""
        return [
            refused_s
            for service in self._account.services.values()
            for refused_s in service.refused_s
            if service.refused_s[0] >= own.accepted_s and 0 <= now_s - refused_s < SHARED_WAIT_S
        ]

    def _trying(self, now_s: float) -> list[_Service]:
        return [
            service
            for service in self._account.services.values()
            if service.trying
            and 0 <= now_s - service.trying[1] < _LONGEST_TRY_S
            and Path(f"/proc/{service.trying[0]}").exists()
        ]

    @contextmanager
    def _shared(self) -> Iterator[_Service]:
        """Read, change and write the account under a lock. Without its file, this process counts alone."""
        with ExitStack() as stack:
            descriptor, stored = None, b""
            with suppress(OSError, msgspec.DecodeError):
                descriptor = stack.enter_context(_locked(self._path))
                stored = os.pread(descriptor, 1 << 20, 0)
                self._account = msgspec.json.decode(stored, type=_Account)
            yield self._account.services.setdefault(self._service, _Service())
            if descriptor is not None and (changed := msgspec.json.encode(self._account)) != stored:
                with suppress(OSError):
                    os.ftruncate(descriptor, os.pwrite(descriptor, changed, 0))


def gate_for_stream(url: Url) -> LoginGate:
    """A stream without a login belongs to no account, so the refusals of others on its host do not count."""
    service = f"{url.port}{url.tail.reveal()}"
    return LoginGate(url.host, url.username if url.has_login else service, url.password, service)


def forget_refusals() -> None:
    """Let every login be tried again at once. What has worked is remembered, for the sake of Stop."""
    for path in _folder().glob("*"):
        with suppress(OSError, msgspec.DecodeError), _locked(path) as descriptor:
            account = msgspec.json.decode(os.pread(descriptor, 1 << 20, 0), type=_Account)
            for service in account.services.values():
                service.refused_s = []
            os.ftruncate(descriptor, os.pwrite(descriptor, msgspec.json.encode(account), 0))


def _folder() -> Path:
    return paths.runtime_dir() / "logins"


def _digest(text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()


@contextmanager
def _locked(path: Path) -> Iterator[int]:
    """It never syncs, and gives up on a lock that a frozen process holds."""
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if folder.stat().st_uid != os.geteuid():
            raise PermissionError(folder)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        for _ in range(_LOCK_TRIES):
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(_LOCK_POLL_S)
        else:
            raise TimeoutError(path)
        yield descriptor
    finally:
        os.close(descriptor)
