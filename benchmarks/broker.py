"""What a restart of the MQTT broker costs a 720p30 camera, and how soon the bridge is back."""

import time

from foveate.bus.messages import Tracks
from support.broker import Mosquitto
from support.daemon import Daemon, fresh_places
from support.full_hd import clip

AWAY_S = 3

if __name__ == "__main__":
    with fresh_places() as runtime, Mosquitto(runtime.parent) as broker:
        (config := runtime.with_name("foveate.toml")).write_text(
            f"cameras.main.source = '{clip('walk', 2, height=720)}'\n"
            f"[mqtt]\nbroker = '{broker.url}'\npassword_file = '{broker.password_file}'"
        )
        with Daemon("run", config, "--loop") as daemon:
            daemon.running("mqtt")
            daemon.wait(Tracks, lambda message: message.frame > 60)
            before = len(daemon.messages)
            broker.__exit__()
            time.sleep(AWAY_S)
            broker.__enter__()
            start = time.monotonic()
            daemon.running("mqtt")
            back_s = time.monotonic() - start
            frames = [message.frame for message in daemon.seen(Tracks, since=before)]
    total = frames[-1] - frames[0] + 1
    print(
        f"Broker away {AWAY_S} s: {total - len(frames)} of {total} frames lost; back {back_s:.1f} s after it"
    )
