"""Whom the rule picks in real video."""

import pytest

from foveate.tracking.synchronous import SynchronousPipeline
from foveate.video.files.reader import VideoFile
from foveate.vision.detectors import create_detector
from foveate.vision.settings import DetectionSettings, TrackingSettings


@pytest.fixture
def messages(footage, models, yunet):
    def run(name, *, frames_group=False, subjects="people"):
        """The `track` message of every other frame, by its time."""
        settings, found = TrackingSettings(subjects=subjects), {}
        tracking = SynchronousPipeline.configured(settings, DetectionSettings())
        tracking.pipeline.configure(settings, create_detector("yunet"), (), frames_group=frames_group)
        with VideoFile(footage / name, threads=1) as video:
            for number, (frame, time_s) in enumerate(video):
                if number % 2 == 0:
                    found[time_s], _ = tracking.step(frame, number, round(time_s * 1e9))
        return found

    return run


@pytest.mark.parametrize("subjects", ["people", "faces"])
def test_a_portrait_gives_the_target_back_to_the_presenter(messages, subjects):
    found = messages("awkward/portrait.mp4", subjects=subjects)
    targets = [message.target for message in found.values() if message.target]
    presenter = targets[0]
    assert len(set(targets)) == 2
    for message in found.values():
        if any(track.id == presenter and track.face and track.state == "tracked" for track in message.tracks):
            assert message.target == presenter
    assert targets[-1] == presenter


@pytest.mark.parametrize(("name", "count"), [("meeting.mp4", 4), ("debate.avi", 2)])
def test_people_who_sit_or_stand_in_one_place_all_stay_in_the_group(messages, name, count):
    found = messages(f"rooms/{name}", frames_group=True)
    (group,) = {message.targets for time_s, message in found.items() if time_s > 0.5}
    assert len(group) == count
