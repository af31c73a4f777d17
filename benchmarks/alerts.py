"""What a webhook that never answers and a frozen broker cost tracking, and how soon an alert arrives.

It needs FOVEATE_FOOTAGE and the models.
"""

import os
import time
from statistics import median

from foveate.bus.client import ask
from foveate.bus.messages import Event, Tracks
from foveate.bus.requests import Reload
from support.broker import Mosquitto
from support.daemon import Daemon, fresh_places
from support.waiting import wait_for
from support.webhooks import receiving

WATCH_S = 12
CONFIG = """
[cameras.main]
source = "{footage}/rooms/debate.avi"
pictures.save = true
zones = [{{ name = "all", kind = "count", polygon = [[0, 0], [1, 0], [1, 1], [0, 1]], anchor = "head" }}]
[alerts.good]
url = "{good.url}"
zones = ["all"]
[mqtt]
broker = "{broker.url}"
password_file = "{broker.password_file}"
home_assistant = true
"""


def watch(daemon, label):
    since = len(daemon.messages)
    time.sleep(WATCH_S)
    tracks = daemon.seen(Tracks, since=since)
    total = tracks[-1].frame - tracks[0].frame + 1
    delay_ms = median(each.ready_ns - each.arrived_ns for each in tracks) / 1e6
    print(f"{label}: {total - len(tracks)} of {total} frames lost; {delay_ms:.1f} ms from arrival to tracks")


if __name__ == "__main__":
    with (
        fresh_places() as runtime,
        Mosquitto(runtime.parent) as broker,
        receiving() as good,
        receiving() as hung,
    ):
        text = CONFIG.format(footage=os.environ["FOVEATE_FOOTAGE"], good=good, broker=broker)
        (config := runtime.with_name("foveate.toml")).write_text(text)
        with Daemon("run", config, "--loop") as daemon:
            wait_for(good.taken, "an alert", 150)
            taken_ns, entered = time.time_ns(), daemon.wait(Event, lambda event: event.event == "entered")
            print(f"From the event `entered` to the receiver: {(taken_ns - entered.wall_ns) / 1e6:.0f} ms")
            watch(daemon, "All well")
            hung.status = None
            config.write_text(f"{text}[alerts.hung]\nurl = '{hung.url}'")
            with broker.frozen():
                ask(Reload())
                wait_for(lambda: hung.posts, "the stalled alert")
                watch(daemon, "A webhook and the broker stalled")
            workers = daemon.workers()
            restarts = sum(row["restarts"] for row in workers.values())
            print(
                f"{restarts} restarts; the alerts worker has {workers['alerts.webhooks']['memory_mb']:.0f} MB"
            )
