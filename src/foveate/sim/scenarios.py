"""Seeded scenes. In each, the first person is the one to follow, and starts in view of the home pose."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random

from foveate.errors import UsageError
from foveate.sim.art.appearance import random_appearances
from foveate.sim.art.face import FACE_SIZE_M
from foveate.sim.gait import WALKING, Gait
from foveate.sim.routes import Route
from foveate.sim.scene import Person, Prop, Scene

LEAD_IN_S = 2.0
"""How long the first person stands still at the start, to be found."""
STEP_AT_S, STEP_DEG = 3.0, 15.0
TURN_BACK_DEG = 25
_DISTANCE_M = 2.8
_PRESENTER_FACE_DEG = 3.5
_PRESENTER_TIMES_S = 0, 5, 8, 11, 15, 17, 19.5, 22, 25, 28, 30
_PRESENTER_PANS_DEG = 0, 0, 21, 21, -11, -11, 4, -10, -10, 8, 8
_STROLL_DISTANCE_M = 15


def _side(rng: Random) -> int:
    return rng.choice((-1, 1))


def _scene(rng: Random, *routes: Route, props: tuple[Prop, ...] = ()) -> Scene:
    people = tuple(map(Person, random_appearances(rng, len(routes)), routes))
    return Scene(people, props, max(route.seconds for route in routes))


def _still(rng: Random) -> Scene:
    return _scene(rng, Route(0, _DISTANCE_M).stand(LEAD_IN_S).sway(35, 1, rng.uniform(3, 6)))


def _step(rng: Random) -> Scene:
    return _scene(rng, Route(0, _DISTANCE_M).stand(STEP_AT_S).jump(_side(rng) * STEP_DEG).stand(4))


def _wander(
    speeds_dps: tuple[float, float], acceleration_dps2: float, legs_s: tuple[float, float], rng: Random
) -> Scene:
    route, seconds = Route(0, _DISTANCE_M, acceleration_dps2).stand(LEAD_IN_S), LEAD_IN_S + 30
    while route.seconds < seconds:
        speed_dps = 0 if rng.random() < 0.3 else _side(rng) * rng.uniform(*speeds_dps)
        route.walk_for(rng.uniform(*legs_s), speed_dps, TURN_BACK_DEG)
    return Scene((Person(random_appearances(rng, 1)[0], route),), seconds=seconds)


def _presenter(rng: Random) -> Scene:
    """The same path for every seed: it turns four times."""
    distance_m = FACE_SIZE_M[1] / 2 / math.tan(math.radians(_PRESENTER_FACE_DEG / 2))
    return _scene(rng, Route(0, distance_m).pass_through(_PRESENTER_TIMES_S, _PRESENTER_PANS_DEG, 0.7))


def _stroll(rng: Random) -> Scene:
    """1°/s, far enough away to need a long lens. That is beyond the drawn room, which stays behind them."""
    route = Route(0, _STROLL_DISTANCE_M, acceleration_dps2=3).stand(LEAD_IN_S)
    return _scene(rng, route.walk_for(13, _side(rng), TURN_BACK_DEG))


def _approach(rng: Random) -> Scene:
    route = Route(rng.uniform(-6, 6), 4.2).stand(LEAD_IN_S + 2)
    route.approach(1.3, rng.uniform(0.5, 0.9)).stand(2).approach(4.2, rng.uniform(0.5, 0.8)).stand(2)
    return _scene(rng, route)


def _crossing(rng: Random) -> Scene:
    """Two people swap sides. Either may be in front, and one time in three they look alike."""
    side, behind_m = _side(rng), rng.choice((-0.5, 0.5, 1.0))
    first = Route(side * 4, 3.0).stand(LEAD_IN_S).walk_to(-side * 20, rng.uniform(6, 16)).stand(2)
    other = Route(-side * 30, 3.0 + behind_m).stand(rng.uniform(0.8, 1.4))
    other.walk_to(side * 25, rng.uniform(8, 18))
    appearance, other_appearance = random_appearances(rng, 2)
    if rng.random() < 1 / 3:
        other_appearance = other_appearance._replace(
            skin=appearance.skin, hair=appearance.hair, hairdo=appearance.hairdo
        )
    # On one line of sight, so that one face does cover the other.
    height_m = appearance.face_height_m + (appearance.face_height_m - 1.5) * behind_m / 3.0
    people = Person(appearance, first), Person(other_appearance._replace(face_height_m=height_m), other)
    return Scene(people, seconds=first.seconds)


def _occlusion(rng: Random) -> Scene:
    """Behind a whiteboard for about two seconds, and back again."""
    side = _side(rng)
    route = Route(0, 3.4).stand(LEAD_IN_S).walk_to(side * 36, rng.uniform(9, 11)).stand(1.5)
    route.walk_to(0, rng.uniform(9, 11)).stand(1.5)
    return _scene(rng, route, props=(Prop("board", side * 18, 2.9),))


def _turning(rng: Random) -> Scene:
    """A profile, then ten seconds of the back of the head, with some steps along the wall."""
    side = _side(rng)
    route = Route(0, _DISTANCE_M).stand(LEAD_IN_S).stand(2, side * 90).stand(3, side * 180)
    route.walk_to(side * 12, 5, yaw_deg=side * 180).stand(4, side * 180).stand(2)
    return _scene(rng, route)


def _crowd(rng: Random) -> Scene:
    routes = []
    for i, pan_deg in enumerate((0, -7, 7, -14, 14, -20, 20, -3.6)):
        route = Route(pan_deg, 4.2 if i == 7 else 2.7 + 0.14 * i).stand(LEAD_IN_S)
        while route.seconds < 20:
            route.stand(rng.uniform(1, 4)).walk_to(pan_deg + rng.uniform(-2, 2), 3)
        routes.append(route)
    return _scene(rng, *routes)


def _poster(rng: Random) -> Scene:
    """A poster with a face stands at a pan of 12°. The person leaves, comes back and stands still."""
    route = Route(-8, _DISTANCE_M).stand(LEAD_IN_S).walk_to(-45, 14).stand(3).walk_to(-5, 14).stand(10)
    return _scene(rng, route, props=(Prop("poster", 12, 3.3),))


def _rounds(rng: Random) -> Scene:
    """Near and far, left and right across the floor, as for pairing two cameras."""
    route, side = Route(0, _DISTANCE_M).stand(LEAD_IN_S), _side(rng)
    for x_m, z_m in (2.5, 2), (2.5, 5.5), (-2.5, 5.5), (-2.5, 2), (0, 4), (0, _DISTANCE_M):
        route.walk_to_point(side * x_m, z_m, rng.uniform(0.8, 1.0))
    return _scene(rng, route.loop(7))


def _demo(rng: Random) -> Scene:
    """A presenter who paces, pauses and looks aside, while two others come and go behind."""
    presenter = Route(13, 2.7).stand(3)
    for _ in range(24):
        pan_deg = -math.copysign(rng.uniform(2, 24), presenter.end.pan_deg)
        presenter.walk_to(pan_deg, rng.uniform(6, 12), rng.uniform(2.4, 3.1)).stand(rng.uniform(1, 2))
        if rng.random() < 0.3:
            presenter.stand(1.2, _side(rng) * rng.choice((60, 90, 170))).stand(1)
    others = []
    for side, distance_m in ((-1, 4.4), (1, 5.0)):
        route = Route(side * 38, distance_m).stand(rng.uniform(3, 8))
        for _ in range(8):
            route.walk_to(rng.uniform(-36, 36), rng.uniform(5, 9)).stand(rng.uniform(3, 8))
        others.append(route.loop(7))
    scene = _scene(rng, presenter.loop(9), *others, props=(Prop("plant", -27, 3.9), Prop("pillar", 33, 3.8)))
    return Scene(scene.people, scene.props, math.inf)


SCENARIOS: dict[str, Callable[[Random], Scene]] = {
    "demo": _demo,
    "empty": lambda _: Scene(seconds=math.inf),
    "still": _still,
    "step": _step,
    "walk": partial(_wander, (8, 20), 35, (1.5, 4)),
    "dodge": partial(_wander, (20, 40), 80, (0.7, 1.5)),
    "presenter": _presenter,
    "stroll": _stroll,
    "approach": _approach,
    "crossing": _crossing,
    "occlusion": _occlusion,
    "turning": _turning,
    "crowd": _crowd,
    "poster": _poster,
    "rounds": _rounds,
}


def scenario(name: str, seed: int = 0, gait: Gait = WALKING) -> Scene:
    if name not in SCENARIOS:
        raise UsageError(f"there is no scenario {name!r}; choose from {', '.join(SCENARIOS)}")
    rng = Random(f"{name} {seed}")
    return replace(SCENARIOS[name](rng), gait=gait, gait_phase=rng.uniform(0, math.tau))
