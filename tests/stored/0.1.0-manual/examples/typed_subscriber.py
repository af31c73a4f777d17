"""Print where the target is, and every event. It finds the daemon by itself: python typed_subscriber.py"""

import foveate
from foveate.bus.messages import Event, Tracks

for message in foveate.subscribe("track", "event"):
    if isinstance(message, Event):
        print(f"{message.sender}: {message.event}: {message.reason}", flush=True)
    elif isinstance(message, Tracks):
        for track in message.tracks:
            if track.id == message.target:
                x, y = track.box.centre
                print(f"{message.sender}: target {track.id} is at {x:.0f}, {y:.0f}", flush=True)
