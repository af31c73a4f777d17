"""Asking an ONVIF camera for the address of its video, for `init`."""

import asyncio
from urllib.parse import urlsplit, urlunsplit

from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress
from foveate.ptz.drivers.onvif.loader import load_client
from foveate.ptz.drivers.onvif.responses import MediaProfile, choose_profile, split_address
from foveate.ptz.transport.rpc import RpcCall, RpcReply

_SETUP = {"StreamSetup": {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}}


def stream_uri(address: PtzAddress) -> str:
    """The RTSP address that the camera gives, on the configured host and without a login before it."""
    try:
        reply = asyncio.run(_ask(address))
    except ValueError as error:
        raise FoveateError(f"the camera at {address}: {error}") from None
    try:
        parts = split_address(reply.result["Uri"])
        place = address.endpoint.rpartition(":")[0] + (f":{parts.port}" if parts.port else "")
    except (AttributeError, LookupError, TypeError, ValueError):
        parts = urlsplit("")
    if parts.scheme not in ("rtsp", "rtsps"):
        raise FoveateError(f"the camera at {address}: {reply.error or 'it names no RTSP stream'}")
    return str(urlunsplit(parts._replace(netloc=place)))


async def _ask(address: PtzAddress) -> RpcReply:
    client = load_client()(address)
    try:
        reply = await client.perform(RpcCall("GetProfiles", 1))
        if reply.failure:
            return reply
        profiles = reply.read(list[MediaProfile]) or []
        profile = choose_profile(profiles, str(address.options["profile"]), steerable=False)
        return await client.perform(RpcCall("GetStreamUri", 2, {"ProfileToken": profile.token} | _SETUP))
    finally:
        await client.close()
