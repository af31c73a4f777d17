"""Whether the server to which a program is pushed can be reached. No stream is offered to it.

An offer would put whoever sends there off the air, and might start a public broadcast.
"""

import socket
import ssl
from collections.abc import Iterator

from foveate.program.settings import ProgramSettings
from foveate.tools.setup.checks.finding import Finding

_CONNECT_S = 3.0


def check_program(settings: ProgramSettings) -> Iterator[Finding]:
    if not (url := settings.address):
        return
    try:
        with socket.create_connection((url.host, settings.port), _CONNECT_S) as tcp:
            if url.scheme.endswith("s"):
                context = ssl.create_default_context(cafile=settings.ca_file)
                if not settings.verify_tls:
                    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
                context.wrap_socket(tcp, server_hostname=url.host).close()
    except ssl.SSLCertVerificationError as error:
        problem = f"{error.verify_message}. If the server signed its own certificate, set `program.ca_file`"
    except ssl.SSLError:
        problem = "TLS failed. Check the protocol, the port and `program.ca_file`"
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        problem = f"{reason}. Check the address and port, and that the server runs"
    else:
        rest = "Its path, key and login are tried only by the daemon"
        yield Finding("program", "ok", f"{settings.shown_url} takes a connection. {rest}.")
        return
    # The daemon tracks without it, and tries again until the server is there.
    yield Finding("program", "warning", f"{settings.shown_url} cannot be reached: {problem}.")
