"""Scripted `track` messages for visits, and visits to store."""

from foveate.bus.messages import Event, PathPoint, Track, Tracks, Visit
from foveate.geometry.box import Box
from foveate.geometry.view import View
from foveate.tracking.visits.tracker import VisitTracker
from foveate.visits.ids import visit_id
from foveate.visits.settings import VisitSettings

WIDTH, HEIGHT = 1000, 600


def person(number, x, feet_y=400, height=200, **fields):
    """A track with its feet at that pixel, or None if it is out of the picture."""
    body = Box(x - height / 6, feet_y - height, height / 3, height)
    head = Box.around(x, body.y + height / 12, height / 11, height / 9)
    return (
        Track(number, "tracked", head, fields.pop("score", 0.9), body=body, **fields)
        if 0 <= x <= WIDTH
        else None
    )


def view_at(pan_deg):
    return View(pan_deg, 0.0, 40.0, WIDTH, HEIGHT)


class Scene:
    """Each step of `play` takes functions of the seconds since that step began."""

    def __init__(self, zones=(), fps=10, **settings):
        self.news, self.time_s, self._fps = [], 100.0, fps
        self._settings = VisitSettings(**settings), zones
        self.tracker = VisitTracker("door")
        self.tracker.configure(*self._settings)

    def play(self, seconds, *people, view=lambda t: None, idle_s=0.0):
        for step in range(round(seconds * self._fps)):
            t = step / self._fps
            tracks = [track for each in people if (track := each(t))]
            t_ns = round((self.time_s + t) * 1e9)
            frame = Tracks(
                t_ns=t_ns, frame=0, ready_ns=0, width=WIDTH, height=HEIGHT, target=None, tracks=tracks
            )
            frame.idle_s = idle_s
            self.news += self.tracker.update(frame, view(t))
        self.time_s += seconds
        return self

    def outage(self, seconds, *, restart=False):
        self.time_s += seconds
        if restart:
            self.tracker = VisitTracker("door", saved=self.tracker.save())
            self.tracker.configure(*self._settings)
        self.news += self.tracker.poll(round(self.time_s * 1e9))
        return self

    def visits(self, phase="ended"):
        return [each for each in self.news if isinstance(each, Visit) and each.phase == phase]

    def spans(self):
        """Of all visits, once the scene is over, in whole seconds from its start."""
        self.news += self.tracker.close()
        assert sorted(v.id for v in self.visits("started")) == sorted(v.id for v in self.visits())
        return sorted((round(v.start_ns / 1e9) - 100, round(v.end_ns / 1e9) - 100) for v in self.visits())

    def events(self):
        return [(each.event, each.zone) for each in self.news if isinstance(each, Event)]


def visit(start_s, seconds=10, camera="door", track=1, phase="ended", **zones):
    """`start_s` is since 1970."""
    start_ns = round(start_s * 1000) * 10**6
    return Visit(
        sender=camera,
        id=visit_id(start_ns, camera, track),
        phase=phase,
        track=track,
        start_ns=0,
        end_ns=0,
        start_wall_ns=start_ns,
        end_wall_ns=start_ns + round(seconds * 1e9),
        zones=zones,
        path=[PathPoint(0.0, 0.1, 0.5), PathPoint(float(seconds), 0.9, 0.5)],
    )
