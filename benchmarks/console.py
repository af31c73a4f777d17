"""What the console costs on a 1080p30 camera, and whether its viewers cost tracking a frame.

The baseline is the same daemon before anyone watches. The viewers run in this process.
"""

import asyncio
import time

import aiohttp
import psutil

from foveate.bus.messages import Tracks
from support.console import daemon_with_console
from support.full_hd import FPS, clip
from support.usage import cpu_shares, pss_mb

WATCH_S = 20
WIDTH = 1280
SETTLE_S = 2


def measure(title, console):
    daemon = console.daemon
    worker = [psutil.Process(daemon.running("console")["pid"])]
    time.sleep(SETTLE_S)
    since = len(daemon.messages)
    (share,) = cpu_shares(worker, WATCH_S)
    frames = [tracks.frame for tracks in daemon.seen(Tracks, since=since)]
    captured = frames[-1] - frames[0] + 1
    print(
        f"{title}: the console uses {share:.2%} of a core and {pss_mb(worker)[0]:.0f} MB; "
        f"tracking dropped {captured - len(frames)} of {captured} frames"
    )


def encoded(console):
    return console.metrics()["foveate_console_encoded_frames_total", "main"]


async def with_three_viewers(console):
    shown = [0, 0]

    async def watch(number, viewer):
        async for _ in viewer:
            shown[number] += 1
            await viewer.send_json({"request": "shown", "width": WIDTH})

    async with aiohttp.ClientSession() as session:
        url = f"{console.url}api/cameras/main/live?width={WIDTH}"
        *live, stalled = [await session.ws_connect(url) for _ in range(3)]
        watching = [asyncio.create_task(watch(*numbered)) for numbered in enumerate(live)]
        await asyncio.to_thread(measure, "three viewers, one stalled", console)
        rates = " and ".join(f"{count / (SETTLE_S + WATCH_S):.0f}" for count in shown)
        print(f"  the live viewers got {rates} pictures a second, {WIDTH} wide")
        await asyncio.gather(*(viewer.close() for viewer in (*live, stalled)), *watching)


if __name__ == "__main__":
    with daemon_with_console("run", "--source", clip("walk", 12), "--ptz", "digital") as console:
        console.daemon.wait(Tracks, lambda tracks: tracks.frame >= 2 * FPS)
        measure("no viewer", console)
        print(f"  {encoded(console):.0f} frames encoded")
        asyncio.run(with_three_viewers(console))
        before = encoded(console)
        measure("after they have left", console)
        print(f"  {encoded(console) - before:.0f} frames encoded")
