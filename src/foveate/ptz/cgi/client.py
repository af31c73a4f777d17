"""CGI calls as HTTP GET requests."""

import re
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from foveate.ptz.address import PtzAddress
from foveate.ptz.cgi.dialect import CgiAnswer, CgiDialect
from foveate.ptz.transport.http_client import CallError, HttpClient
from foveate.ptz.transport.rpc import RpcCall

MAX_LINES = 40


class CgiClient(HttpClient):
    def __init__(self, dialect: CgiDialect, address: PtzAddress, stopping: bool = False) -> None:
        super().__init__(address, stopping, dialect.keep_alive)
        self._dialect = dialect

    def _check_status(self, status: int) -> None:
        if status == 403 and self._dialect.forbidden_means_login:
            raise CallError("denied")

    async def _result_of(self, call: RpcCall, stopping: bool) -> Any:
        url = URL(f"{self._origin}://{self._address.endpoint}{call.arguments['path']}", encoded=True)
        return await self._with_login(lambda _: self._get(url), call.name, stopping)

    async def _get(self, url: URL) -> Any:
        try:
            response = await self._session.get(url)
            body = (await response.read()).decode(errors="replace")
        except (aiohttp.ClientResponseError, aiohttp.ClientPayloadError):
            raise CallError("refused", "its answer is not HTTP; check the protocol and port") from None
        except (aiohttp.ClientError, OSError) as error:
            raise self._unreachable(error) from None
        lines = [
            line for line in map(str.strip, body.splitlines()) if re.fullmatch(self._dialect.lines, line)
        ]
        code = re.match("[0-9]{0,4}", response.headers.get(self._dialect.code_header, ""))
        # Lines that the driver reads are not scrubbed: a password such as 12345 may also be a position.
        text = "\n".join(lines[:MAX_LINES]) or self._scrubbed(body)
        return msgspec.to_builtins(CgiAnswer(text, response.status, code[0] if code else ""))
