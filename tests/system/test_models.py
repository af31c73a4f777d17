"""A daemon that starts without its models, and gets them while it runs."""

import pytest

from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Detections, Tracks
from foveate.errors import UsageError
from foveate.tools.status_view import describe
from foveate.vision.detectors.model_files import MODELS, PERSON
from support.console import daemon_with_console
from support.daemon import foveate
from support.waiting import wait_for


def test_missing_models_are_a_notice_until_a_reload_finds_them_sound(models, footage, tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEATE_MODELS", str(tmp_path))
    source = ("run", "--source", footage / "crowds/TUD-Stadtmitte/video.mp4", "--loop")
    with daemon_with_console(*source) as console:
        daemon = console.daemon
        wait_for(lambda: console.get("/healthz").status == 200, "good health", 150)
        (notice,) = daemon.status()["notices"]
        assert "YuNet" in notice and "YOLOX" in notice and notice in describe(daemon.status())

        PERSON.path.write_text("<html>")
        with pytest.raises(UsageError, match="is not a usable person model"):
            ask(requests.Reload())
        assert daemon.status()["notices"] == [notice]
        refused = foveate(*source)
        assert refused.returncode == 2 and "is not a usable person model" in refused.stderr

        for model in MODELS:
            model.path.write_bytes((models / model.file_name).read_bytes())
        ask(requests.Reload())
        assert daemon.status()["notices"] == []
        daemon.wait(Detections, lambda found: found.bodies)
        daemon.wait(Tracks, lambda message: any(track.body for track in message.tracks))
