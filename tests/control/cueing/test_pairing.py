"""A pairing finds the geometry between two cameras, and refuses points that do not fix it."""

import math
from random import Random

import pytest
from msgspec.structs import replace

from foveate.control.cueing import pairing
from foveate.control.cueing.fit import Correspondence, fit_clicks, fit_walk
from foveate.control.cueing.geometry import Figure, Stature
from foveate.errors import FoveateError, UsageError
from foveate.geometry.view import separation_deg
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim
from foveate.sim.placement import Placement
from foveate.sim.routes import Route
from support.two_cameras import Site, clicks_on, paired_by_clicks, paired_by_walk, scene_of

SITE = Site.random(1)
NEAR_DEG, IN_GATE_DEG = 2.5, 5
"""For someone 6 m away, the gate in which tracking looks has a radius of 7°."""

pytestmark = pytest.mark.usefixtures("runtime")


def sights(site, count=12, seed=0):
    """People of any height about the floor: how the fixed camera sees each, and where the head does."""
    rng, (width, height) = Random(seed), (site.fixed.width, site.fixed.height)
    for number in range(count):
        scene = scene_of(number, Route.from_point(rng.uniform(-2, 2), rng.uniform(1.5, 4)))
        seen = SimulatedCamera(scene, site.fixed).truth(0, site.aim)[0]
        (x, y), body = seen.box.centre, seen.body
        feet = body.centre[0] / width, (body.y + body.h) / height
        true = SimulatedCamera(scene, site.head).truth(0, Aim())[0]
        yield Correspondence(Figure((x / width, y / height), seen.box.h / height, feet), true[:2])


def worst_deg(place, matches):
    return max(
        separation_deg(place.direction(place.locate(m.seen, Stature())[0]), m.direction) for m in matches
    )


@pytest.mark.parametrize("seed", range(4))
def test_six_clicks_on_the_floor_lead_to_faces_wherever_the_head_hangs(seed):
    rng, site = Random(seed), Site.random(seed)
    x_m, z_m = [(0, -2.5), (4.5, 3), (-4, 6.2), (site.fixed.placement.x_m, -2.5)][seed]
    site = site._replace(head=replace(site.head, placement=Placement(x_m, z_m, 2.5, rng.uniform(-180, 180))))
    assert worst_deg(paired_by_clicks(site).geometry, sights(site)) < NEAR_DEG


def test_a_head_that_hangs_upside_down_is_paired():
    clicks = [each._replace(direction=(-each.direction[0], -each.direction[1])) for each in clicks_on(SITE)]
    hung = SITE._replace(head=replace(SITE.head, upside_down=True))
    assert worst_deg(fit_clicks(clicks, 9 / 16, inverted=True).geometry, sights(hung)) < NEAR_DEG


def test_a_walk_finds_the_distance_and_the_delay_and_serves_with_the_feet_hidden():
    made = paired_by_walk(SITE)
    assert made.quality()["apart_m"] == pytest.approx(3, abs=0.4)
    assert made.video_delay_s == pytest.approx(SITE.delays_s[1], abs=0.06)
    people = list(sights(SITE))
    assert worst_deg(made.geometry, people) < NEAR_DEG
    assert (
        worst_deg(made.geometry, [m._replace(seen=m.seen._replace(feet=None)) for m in people]) < IN_GATE_DEG
    )
    behind_a_desk = people[0].seen._replace(feet=(people[0].seen.feet[0], people[0].seen.face[1] + 0.1))
    assert made.geometry.checked(behind_a_desk, Stature()).feet is None
    pairing.save("main", "wide", made)
    assert pairing.load("main", "wide") == made


def test_a_walk_may_have_some_points_of_someone_else_but_not_half():
    matches = list(sights(SITE, 30))
    mixed = [each._replace(direction=matches[-1 - i].direction) for i, each in enumerate(matches)]
    assert worst_deg(fit_walk(mixed[:3] + matches[3:], 9 / 16, inverted=False).geometry, matches) < NEAR_DEG
    with pytest.raises(UsageError, match="do not fit together"):
        fit_walk(mixed[:15] + matches[15:], 9 / 16, inverted=False)


def test_a_walk_along_one_line_or_none_is_refused():
    with pytest.raises(UsageError, match="one line"):
        paired_by_walk(SITE, points_m=[(0, 3), (2.5, 3), (-2.5, 3)])
    with pytest.raises(UsageError, match="only 0 places"):
        fit_walk([], 9 / 16, inverted=False)


@pytest.mark.parametrize(
    ("spots_m", "problem"),
    [([(x, 3) for x in range(-2, 4)], "one line"), ([(0, 3)] * 6, "one spot"), ([(0, 3)] * 5, "needs 6")],
)
def test_clicks_that_fix_nothing_are_refused(spots_m, problem):
    with pytest.raises(UsageError, match=problem):
        fit_clicks(clicks_on(SITE, spots_m), 9 / 16, inverted=False)


def test_a_wrong_click_is_named():
    clicks = clicks_on(SITE)
    clicks[4] = clicks[4]._replace(direction=SITE.direction(0.6, 3))
    with pytest.raises(UsageError, match="pair 5 is"):
        fit_clicks(clicks, 9 / 16, inverted=False)


@pytest.mark.parametrize("seed", range(4))
def test_random_clicks_are_refused_and_random_figures_get_a_direction(seed):
    rng, place = Random(seed), paired_by_clicks(SITE).geometry
    clicks = [
        Correspondence((rng.random(), rng.random()), (rng.uniform(-180, 180), rng.uniform(-90, 90)))
        for _ in range(6)
    ]
    with pytest.raises(UsageError):
        fit_clicks(clicks, 9 / 16, inverted=False)
    for _ in range(200):
        face, feet = ((rng.uniform(-1, 2), rng.uniform(-1, 2)) for _ in range(2))
        point, _ = place.locate(
            Figure(face, rng.choice((0, rng.random())), rng.choice((feet, None))), Stature()
        )
        assert all(map(math.isfinite, place.direction(point)))


def test_a_missing_or_newer_file_says_what_to_do():
    with pytest.raises(FoveateError, match=r"not been paired.*foveate pair wide --camera main"):
        pairing.load("main", "wide")
    pairing.save("main", "wide", replace(paired_by_clicks(SITE), version=2))
    with pytest.raises(FoveateError, match=r"cannot use the pairing.*version"):
        pairing.load("main", "wide")
