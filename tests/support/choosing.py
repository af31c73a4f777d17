"""The whole product in virtual time, with an operator who chooses someone and then leaves it alone."""

import math
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from foveate.control.inputs import Observation
from foveate.sim.rig import Rig
from foveate.sim.scenarios import scenario
from foveate.tools.rehearsal.closed_loop import ClosedLoop
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.pipeline import Pipeline
from foveate.tracking.synchronous import SynchronousPipeline
from foveate.vision.settings import TrackingSettings

RED = scenario("demo").people[2].appearance.top
REACTION_S = 1.0
"""How long the operator sees a track before choosing it."""


class Followed(NamedTuple):
    t_s: float
    person: int | None
    """Whom the target's track is on by the ground truth: None if it is unseen, and -1 if on nobody."""
    in_view: bool
    """Whether the chosen person's face is in the picture, with nothing in front of it."""


class Operator:
    """The perception of a closed loop. It chooses the track on `person`; None leaves it to the rule."""

    def __init__(self, faces, bodies, person):
        self.pipeline = Pipeline(TrackingSettings(), faces)
        self.person = person
        self.chose_s = None
        self.history = []
        self.events = []
        self._synchronous = SynchronousPipeline(
            self.pipeline, DetectionScheduler(faces, bodies), late_frames=1
        )
        self._first_seen_s = {}

    def add_pose(self, pose):
        self.pipeline.add_pose(pose)

    def look(self, shot):
        tracks, events = self._synchronous.step(shot.frame, shot.number, shot.arrived_ns)
        t_s, truth = shot.exposed_ns / 1e9, shot.truth[self.person or 0]
        on = {
            track.id: _person_under(track, shot.truth) for track in tracks.tracks if track.state == "tracked"
        }
        self.events += events
        if self.person is None or self.chose_s is not None:
            self.history.append(Followed(t_s, on.get(tracks.target), truth.visible > 0.9))
        elif truth.visible > 0.9:
            for track in [track for track, person in on.items() if person == self.person]:
                if t_s - self._first_seen_s.setdefault(track, t_s) >= REACTION_S:
                    self.pipeline.follow([track])
                    self.chose_s = t_s
        return Observation.of(tracks)

    def longest_astray_s(self):
        """The longest time for which the target was tracked on someone else, with the chosen one in view."""
        stretches = groupby(self.history, lambda at: at.in_view and at.person not in (None, -1, self.person))
        times = [[at.t_s for at in stretch] for astray, stretch in stretches if astray]
        return max((stretch[-1] - stretch[0] for stretch in times), default=0.0)


def _person_under(track, truths):
    near = [(math.dist(track.box.centre, t.box.centre) / t.box.h, i) for i, t in enumerate(truths) if t.box]
    return min(near)[1] if near and min(near)[0] < 1 else -1


def demo_with_red(seed):
    """The seed's `demo` scene with one of the two who come and go dressed in red, and that person's index."""
    scene, chosen = scenario("demo", seed), 2 - seed % 2
    former = scene.people[chosen].appearance.top
    tops = [former if person.appearance.top == RED else person.appearance.top for person in scene.people]
    tops[chosen] = RED
    people = [
        person._replace(appearance=person.appearance._replace(top=top))
        for person, top in zip(scene.people, tops, strict=True)
    ]
    return replace(scene, people=tuple(people)), chosen


def choose_red_and_wait(seed, faces, bodies, wait_s=60):
    """Returns the operator, once the time is over and the verdict is clear.

    If the chosen person is not followed just then, the run goes on until they are, or have been in plain
    view for 2 s, or someone else is followed, or another minute has passed.
    """
    scene, chosen = demo_with_red(seed)
    operator = Operator(faces, bodies, chosen)
    loop = ClosedLoop.following(Rig(scene, seed=seed), operator)
    while operator.chose_s is None:
        loop.run(loop.rig.now_ns / 1e9 + 0.5)
    loop.run(end_s := operator.chose_s + wait_s)
    while (last := operator.history[-1]).person != chosen and last.t_s < end_s + 60:
        recent = [at for at in operator.history if at.t_s > last.t_s - 2]
        if all(at.in_view for at in recent) or all(at.person not in (None, chosen) for at in recent):
            break
        loop.run(loop.rig.now_ns / 1e9 + 0.1)
    return operator
