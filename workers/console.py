"""The console: it serves the web page, the HTTP API and the metrics."""

from foveate.workers.runtime import Worker


def main(worker: Worker) -> None:
    worker.enter("running")
    while worker.running:
        worker.wait()
