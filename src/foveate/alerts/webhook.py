"""Posts one alert. No message repeats the address's path or the receiver's words, which may be secret."""

import http.client
import socket
import ssl
import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from urllib.parse import quote

import foveate
from foveate.alerts.settings import AlertSettings
from foveate.errors import FoveateError

TIMEOUT_S = 10.0
"""To connect, and again for the answer."""

_WORTH_RETRYING = (408, 425, 429)
_MAX_RETRY_AFTER_S = 600
_ADVICE = {
    401: "Check the token or the login",
    403: "Check the token or the login",
    404: "Check the address",
    405: "Check the address, which must take POST",
    410: "Check the address",
}


class DeliveryError(FoveateError):
    def __init__(self, message: str, status: int = 0, retry_after_s: int = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after_s = status, retry_after_s
        self.permanent = 300 <= status < 500 and status not in _WORTH_RETRYING
        """Sending the same again cannot help."""


def post(settings: AlertSettings, alert_id: str, body: bytes, timeout_s: float = TIMEOUT_S) -> int:
    """Returns the status of success, or raises DeliveryError. It uses no proxy and follows no redirect."""
    target = quote(settings.address.tail.reveal().partition("#")[0], safe="%/?:@!$&'()*+,;=[]")
    with connected(settings, timeout_s) as connection:
        connection.request("POST", "/" * (target[:1] != "/") + target, body, _headers(settings, alert_id))
        with connection.getresponse() as response:
            status, wait = response.status, response.getheader("Retry-After", "")
    if 200 <= status < 300:
        return status
    advice = "Redirects are not followed: give the final address" if status < 400 else _ADVICE.get(status)
    answer = f"{status} {http.client.responses.get(status, '')}".rstrip()
    raise DeliveryError(
        f"{settings.receiver} answered {answer}. {advice or 'See its own log'}.",
        status,
        min(int(wait), _MAX_RETRY_AFTER_S) if wait.isdecimal() and len(wait) < 10 else 0,
    )


@contextmanager
def connected(settings: AlertSettings, timeout_s: float = TIMEOUT_S) -> Iterator[http.client.HTTPConnection]:
    """A connection that is cut after `timeout_s`, however slowly the receiver trickles its answer."""
    url, receiver = settings.address, settings.receiver
    try:
        if url.scheme == "https":
            connection: http.client.HTTPConnection = http.client.HTTPSConnection(
                url.host, url.port or 443, timeout=timeout_s, context=_tls_context(settings.ca_file)
            )
        else:
            connection = http.client.HTTPConnection(url.host, url.port or 80, timeout_s)
        with closing(connection):
            connection.connect()
            with _deadline(connection.sock, timeout_s):
                yield connection
    except ssl.SSLCertVerificationError as error:
        raise DeliveryError(
            f"{receiver} is not trusted ({error.verify_message}). Name its authority in `ca_file`."
        ) from None
    except TimeoutError:
        raise DeliveryError(f"{receiver} does not answer within {timeout_s:g} s.") from None
    except (OSError, http.client.HTTPException) as error:
        cause = getattr(error, "strerror", None) or "it gave no HTTP answer"
        raise DeliveryError(f"cannot reach {receiver} ({cause}). Check its address.") from None


def _tls_context(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise DeliveryError(
            f"cannot read a certificate from `ca_file` {ca_file}: {error.strerror}."
        ) from None


@contextmanager
def _deadline(peer: socket.socket, seconds: float) -> Iterator[None]:
    late = threading.Event()

    def cut() -> None:
        late.set()
        with suppress(OSError):
            socket.socket.shutdown(
                peer, socket.SHUT_RDWR
            )  # Not TLS's own, which another thread may not call.

    timer = threading.Timer(seconds, cut)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if late.is_set():
            raise TimeoutError


def _headers(settings: AlertSettings, alert_id: str) -> dict[str, str]:
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"foveate/{foveate.__version__}",
        "Idempotency-Key": alert_id,
    }
    if (url := settings.address).username or url.password:
        login = f"{url.username}:{url.password.reveal()}"
        headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
    if settings.token and settings.token_header:
        headers[settings.token_header] = settings.token
    elif settings.token:
        headers["Authorization"] = f"Bearer {settings.token}"
    return headers
