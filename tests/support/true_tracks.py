"""A closed loop whose track messages are the simulator's truth, with heads and bodies of several people."""

from random import Random

from foveate.bus.messages import Track, Tracks
from foveate.control.inputs import Observation
from foveate.sim.art.appearance import random_appearances
from foveate.sim.optics import Aim
from foveate.sim.scene import Person, Scene
from support.loop import Loop


class TrueTracks:
    """Ids count from 1. Set `targets`, `hidden` and `waiting_for` as the run goes, or `alter` each track."""

    def __init__(self, targets, bodies, detector):
        self.targets, self.hidden, self.waiting_for = targets, (), ()
        self.alter = lambda track: track
        self._bodies, self._detector = bodies, detector

    def add_pose(self, pose):
        pass

    def look(self, shot):
        tracks = [
            Track(number, "tracked", truth.box, 1.0, body=truth.body if self._bodies else None, face=True)
            for number, truth in enumerate(shot.truth, 1)
            if truth.box and number not in self.hidden
        ]
        message = Tracks(
            frame=shot.number,
            ready_ns=0,
            arrived_ns=shot.arrived_ns,
            width=shot.camera.optics.width,
            height=shot.camera.optics.height,
            target=self.targets[0],
            targets=self.targets,
            waiting_for=self.waiting_for,
            detector=self._detector,
            tracks=list(map(self.alter, tracks)),
        )
        return Observation.of(message)


class PeopleLoop(Loop):
    def __init__(self, *routes, targets=(1,), bodies=True, detector="yunet", **settings):
        people = tuple(map(Person, random_appearances(Random(0), len(routes)), routes))
        super().__init__(Scene(people), **settings)
        self.tracks = self.perception = TrueTracks(targets, bodies, detector)

    def shown(self):
        """Each person's face and body as the camera shows them now, in shares of the picture's sides."""
        camera, now_ns = self.rig.camera, self.rig.now_ns
        sides = (camera.optics.width, camera.optics.height) * 2
        return [
            tuple(box and type(box)(*(n / side for n, side in zip(box, sides, strict=True))) for box in boxes)
            for boxes in ((t.box, t.body) for t in camera.truth(now_ns / 1e9, Aim.of(self.head, now_ns)))
        ]

    def heads_inside(self, *ids):
        faces = [self.shown()[number - 1][0] for number in ids]
        return all(f and f.x > 0 and f.y > 0.2 * f.h and f.x + f.w < 1 and f.y + f.h < 1 for f in faces)
