"""The recorder: it keeps every message in the black box."""

import os
import time
from contextlib import closing

from foveate import paths
from foveate.bus.sockets import OUTBOX
from foveate.calibration.store import readable_calibrations
from foveate.recording import blackbox
from foveate.recording.bus_recorder import BusRecorder
from foveate.recording.format import Manifest
from foveate.recording.write_queue import WriteQueue
from foveate.workers.runtime import Worker
from foveate.workers.settings import RecorderConfig


def main(worker: Worker[RecorderConfig]) -> None:
    settings, state_dir = worker.config.recording, paths.state_dir()
    # The service's group is that of the bus's readers. A user's may hold anyone.
    box = blackbox.BlackBox(state_dir / blackbox.FOLDER, settings, shared="STATE_DIRECTORY" in os.environ)
    with (
        closing(BusRecorder(worker.runtime_dir, settings, socket=OUTBOX)) as recorder,
        closing(WriteQueue(box)) as queue,
    ):

        def describe() -> Manifest:
            config = worker.config.public_config
            return recorder.manifest(config, readable_calibrations(state_dir, config["cameras"]))

        manifest, lost = describe(), 0
        worker.set_state("running")
        while worker.running:
            if worker.wait(recorder.poll_s):  # Only changed settings arrive this way.
                manifest = describe()
            records = recorder.take()
            queue.put(manifest, records)
            if recorder.clock_jumped:
                recorder.set_clock()
                manifest = describe()
            worker.record_work(count=len(records))
            unwritten = queue.lost - lost
            lost += unwritten
            worker.dropped("disk", unwritten)
            while recorder.drops:
                worker.dropped(*recorder.drops.popitem())
            if event := queue.poll_event(time.monotonic()):
                worker.publish(worker.name, event)
        queue.put(manifest, recorder.take())
