"""Each method's arithmetic against a plain NumPy version of its paper's equations."""

import colorsys
from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

from foveate import create_tracker
from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.detectors import create_detector
from foveate.vision.trackers.meanshift import colour_spaces, kernels
from foveate.vision.trackers.meanshift.border import measure_borders
from foveate.vision.trackers.meanshift.camshift import Weighted
from foveate.vision.trackers.meanshift.face_model import sample_histogram
from foveate.vision.trackers.meanshift.sampling_grid import MAX_SAMPLES, SamplingGrid
from foveate.vision.trackers.meanshift.search import peaks_over_scales
from support import papers

FACE = Box(60, 40, 29, 37)


@pytest.mark.parametrize(
    ("space", "reference"),
    [
        (colour_spaces.RG, papers.rg_bins),
        (colour_spaces.HUE, papers.hue_bins),
        (colour_spaces.HSV, papers.hsv_bins),
    ],
)
def test_each_colour_gets_its_exact_bin(space, reference):
    edges = list(product([0, 1, 2, 31, 32, 33, 85, 127, 128, 254, 255], repeat=3))
    colours = np.vstack([edges, np.random.default_rng(0).integers(0, 256, (200_000, 3))]).astype(np.uint8)
    bins = np.empty(len(colours), np.uint16)
    space.assign(colours.T.copy(), bins)
    assert (bins == reference(colours)).all()
    assert bins.max() < space.size


def test_the_reference_means_the_usual_hsv():
    colours = np.random.default_rng(1).integers(0, 256, (2000, 3), np.uint8)
    hsv = np.array([colorsys.rgb_to_hsv(*colour[::-1] / 256) for colour in colours])
    wanted = np.minimum(hsv * (32, 32, 16) + 1e-9, (31, 31, 15)).astype(int)
    assert (papers.hsv_bins(colours) == np.ravel_multi_index(wanted.T, (32, 32, 16))).all()


# The halves are odd numbers of 64ths, so that no pixel lies exactly on a rim, where rounding decides.
_half = st.integers(64, 1200).map(lambda n: (2 * n + 1) / 64)
_windows = given(st.tuples(st.integers(0, 79), st.integers(0, 59)), st.tuples(_half, _half))
_PICTURE = papers.scene((20, 10, 30, 40), size=(80, 60), noise=12)
_BINS = papers.rg_bins(_PICTURE)
_Q = papers.kernel_histogram(_BINS, (35, 30), (15, 20))


@_windows
def test_histograms_of_any_window_even_over_the_edge(at, half):
    grid = SamplingGrid(Frame.from_bgr(_PICTURE), colour_spaces.RG, half)
    r = papers.squared_distance(_BINS, at, half)
    profiles = {
        kernels.EPANECHNIKOV: np.maximum(1 - r, 0),
        kernels.FLAT: papers.rectangle(_BINS, at, half),
        kernels.SURROUND: r * (r > 1) * papers.rectangle(_BINS, at, 3 * np.array(half)),
    }
    for profile, k in profiles.items():
        assert abs(grid.histogram(at, half, profile) - papers.histogram(_BINS, k)).max() < 1e-5


@_windows
def test_rho_and_the_weights_of_any_window(at, half):
    grid = SamplingGrid(Frame.from_bgr(_PICTURE), colour_spaces.RG, half)
    rho, weights = grid.compare(at, half, kernels.Model(_Q.astype(np.float32)))
    p = papers.kernel_histogram(_BINS, at, half)
    assert rho == approx(papers.bhattacharyya(p, _Q), abs=1e-4)
    # A pixel within a hair of the rim gives its bin a weight that single precision cannot resolve.
    assume(abs(papers.squared_distance(_BINS, at, half) - 1).min() > 2e-5)
    assert np.allclose(weights, papers.pixel_weights(p, _Q), rtol=0.01)


@pytest.mark.parametrize(("half", "needs_step_4"), [((14.6, 18.7), False), ((5.3, 6.2), True)])
def test_searches_from_all_round_the_face_take_the_papers_steps(half, needs_step_4):
    q = papers.kernel_histogram(papers.rg_bins(papers.scene(FACE, noise=9)), (74, 58), half)
    image = papers.scene(FACE, noise=9, seed=1)
    bins, halvings = papers.rg_bins(image), 0
    for start in product(range(54, 95, 8), range(34, 83, 8)):
        (peak,) = peaks_over_scales(
            Frame.from_bgr(image), kernels.Model(q.astype(np.float32)), start, half, ()
        )
        top = papers.optimise_location(bins, q, start, half)
        assert (peak.centre, peak.iterations) == (tuple(top.at + 0.5), top.iterations)
        assert peak.rho == approx(top.rho, abs=1e-4)
        assert peak.phi == approx(papers.phi(image, top.at, half), abs=1e-6)
        halvings += top.halvings
    assert halvings or not needs_step_4


def test_comaniciu_ramesh_frame_by_frame():
    images, boxes = papers.walk(12, first=Box(30, 30, 29.3, 37.4))
    tracker = create_tracker("comaniciu-ramesh")
    tracker.init(images[0], boxes[0])
    for image, (box, *measures) in zip(images[1:], papers.comaniciu_ramesh(images, boxes[0]), strict=True):
        result = tracker.update(image)
        assert result.box == approx(tuple(box))
        assert [result.rho, result.phi, result.gamma, result.iterations] == approx(measures, abs=1e-4)
        assert result.score == result.gamma
    assert result.box.w != boxes[0].w


@pytest.mark.parametrize("method", ["camshift", "weighted", "ratio", "candidate"])
@pytest.mark.parametrize(("first", "aspect"), [(Box(30, 30, 29, 37), 1.2), (Box(-6, 30, 41, 27), 1.0)])
def test_artners_methods_frame_by_frame(method, first, aspect, monkeypatch):
    monkeypatch.setattr(Weighted, "_samples", MAX_SAMPLES)  # NumPy reads every pixel.
    images, _ = papers.walk(8, first=first, turn_deg=25, noise=2)
    tracker = create_tracker(method)
    tracker.init(images[0], first)
    for image, wanted in zip(images[1:], papers.artner(method, images, first, aspect), strict=True):
        box, axes_px, angle_deg, iterations, rho = wanted
        result = tracker.update(image)
        assert result.box == approx(tuple(box), abs=0.01)
        assert result.axes_px == approx(axes_px, abs=0.01)
        assert result.angle_deg == approx(angle_deg, abs=0.05)
        assert (result.iterations, result.rho) == (iterations, approx(rho, abs=1e-4))


@pytest.mark.parametrize("turn_deg", [-60, -20, 15, 70])
def test_camshifts_ellipse_is_opencvs(turn_deg):
    image = papers.scene((50, 48, 60, 24), turn_deg=turn_deg, noise=0)
    tracker = create_tracker("camshift")
    tracker.init(papers.scene((0, 0, 160, 120), noise=0), (40, 20, 80, 80))
    result = tracker.update(image)
    skin = (image == papers.SKIN).all(-1).astype(np.uint8)
    (centre, sides, angle_deg), _ = cv2.CamShift(skin, (40, 20, 80, 80), (cv2.TERM_CRITERIA_COUNT, 10, 1))
    assert result.box.centre == approx(centre, abs=1)
    assert result.axes_px == approx(sides[::-1], abs=0.1)
    assert result.angle_deg == approx(angle_deg - 90 - 180 * (angle_deg > 180), abs=0.1)
    assert result.angle_deg == approx(turn_deg, abs=1.5)


@pytest.mark.parametrize("method", ["weighted", "ratio"])
def test_thinning_the_back_projection_moves_the_box_by_little(method):
    images, boxes = papers.walk(8, turn_deg=25, noise=2)
    tracker = create_tracker(method)
    tracker.init(images[0], boxes[0])
    for image, (box, *_) in zip(images[1:], papers.artner(method, images, boxes[0], 1.2), strict=True):
        assert tracker.update(image).box.iou(box) > 0.9


@pytest.mark.parametrize("scale", [1, 4])
def test_phi_of_one_ellipse_is_the_same_by_whichever_call_it_is_measured(scale):
    face = Box(*(scale * side for side in FACE))
    image = papers.scene(face, size=(160 * scale, 120 * scale))
    frame, half = Frame.from_bgr(image), (face.w / 2, face.h / 2)
    model = kernels.Model(sample_histogram(frame, face))
    for factors in (), (0.9, 1.1), (0.5, 3.0):
        for peak in peaks_over_scales(frame, model, face.centre, half, factors):
            assert peak.phi == measure_borders(frame, model, [(peak.centre, peak.half)])[0][0]
    detector = create_detector("colour")
    assert detector.near(frame, face)[0].score == approx(detector.search(frame)[0].score, abs=0.08)


def test_the_contrast_is_greatest_on_the_faces_outline():
    frame = Frame.from_bgr(papers.scene(FACE))
    ellipses = [(FACE.centre, (FACE.w / 2 * size, FACE.h / 2 * size)) for size in (0.4, 1, 1.6, 2.5)]
    part, whole, loose, wide = (
        contrast
        for _, contrast in measure_borders(frame, kernels.Model(sample_histogram(frame, FACE)), ellipses)
    )
    assert whole > 0.7 > loose > wide == 0 and abs(part) < 0.2
