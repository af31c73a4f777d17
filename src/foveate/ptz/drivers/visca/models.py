"""VISCA cameras as data: scales, speeds, lenses and packet layouts, from their manuals.

No manual gives accelerations or zoom times, and some give no speed table or lens. Those are estimates
here, which `foveate calibrate` improves on.
"""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from foveate.ptz.drivers.visca import codec
from foveate.ptz.profile import Axis, HeadProfile, even_speeds, geometric_zoom, lens

SONY_VENDOR_IDS = (0x0001, 0x0020)

_ACCELERATION_DPS2 = 300.0
_COMMAND_DELAY_S = 0.018
"""A Drive spends 9.4 ms on a 9600-baud wire, then waits half a video field on average."""


class ViscaModel(Struct, frozen=True):
    profile: HeadProfile
    model_ids: tuple[int, ...] = ()
    nibbles: tuple[int, int] = (4, 4)
    """The width of pan and tilt positions."""
    pan_sign: int = 1
    """-1 where positions count up to the left."""
    zoom_units: int = 0x4000
    """The position at the end of the optical zoom."""
    slowest_zoom: int = 0
    top_codes: tuple[int, int] = (0x18, 0x18)
    """Higher pan and tilt speeds are sent as these. The tables stay whole, as calibrations hold them."""
    one_goto_speed: bool = False
    """An absolute move takes one speed for both axes, followed by a zero."""
    presets: int = 16
    reserved_presets: tuple[int, ...] = ()
    """Numbers that do something else, such as opening the menu."""
    tracking_off: bytes = b""
    """The command that switches off the camera's own tracking, which would fight ours."""
    cancel_pause_s: float = 0.2
    """Sony asks for this long between a move and its cancel, and again before the next move."""


def _axis(min_deg: float, max_deg: float, units_per_deg: float, speeds_dps: tuple[float, ...]) -> Axis:
    return Axis(min_deg, max_deg, speeds_dps, _ACCELERATION_DPS2, 1 / units_per_deg)


def _head(
    name: str, pan: Axis, tilt: Axis, wide_deg: float, zoom: dict[float, float], zoom_codes: int = 8
) -> HeadProfile:
    zoom_speeds = even_speeds(1 / 8, 1 / 2, zoom_codes)
    return HeadProfile(name, pan, tilt, lens(wide_deg, zoom), zoom_speeds, _COMMAND_DELAY_S)


def _zoom_table(magnifications: dict[int, float]) -> dict[float, float]:
    return {0.0: 1.0} | {units / 0x4000: times for units, times in magnifications.items()}


def _geometric_speeds(slowest: float, fastest: float, codes: int) -> tuple[float, ...]:
    """Sony's published speed tables are close to geometric, so this is the guess where there is none."""
    return tuple(slowest * (fastest / slowest) ** (code / (codes - 1)) for code in range(codes))


# fmt: off
_D100_SPEEDS = (2.0, 2.4, 3.0, 3.7, 4.7, 6.1, 7.4, 9.1, 11, 14, 18, 22,
                27, 34, 42, 52, 65, 81, 100, 125, 155, 190, 240, 300)
_SRG_PAN_SPEEDS = (1.1, 1.3, 1.6, 2.2, 2.9, 6.7, 11, 23, 24, 27, 41, 43,
                   47, 49, 54, 57, 62, 64, 69, 72, 80, 84, 91, 101)
_SRG_TILT_SPEEDS = (1.1, 1.3, 1.6, 2.2, 2.9, 6.7, 11, 16, 26, 29, 31, 34,
                    50, 52, 54, 57, 62, 64, 69, 72, 80, 84, 91)
_360SHE_SPEEDS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.9, 1.2, 1.5, 1.9, 2.4, 3.0, 3.6,
                  4.2, 6.6, 7.8, 8.9, 13, 16, 20, 24, 30, 38, 47, 60)
_FR7_SPEEDS = (0.05, 0.1, 0.2, 0.4, 0.5, 0.8, 1.1, 1.4, 1.9, 2.5, 3.2, 4.0,
               5.1, 6.4, 8.0, 10, 12.5, 15.5, 19.6, 24.2, 30.1, 37.8, 47.1, 60)
# fmt: on
_ZOOM_12X = _zoom_table({0x1970: 2, 0x249C: 3, 0x2B5F: 4, 0x33C4: 6, 0x392F: 8, 0x4000: 12})
_ZOOM_30X = _zoom_table({0x16A1: 2, 0x2063: 3, 0x2A1D: 5, 0x3486: 10, 0x3D60: 20, 0x4000: 30})

EVI_D30 = _head(
    "evi-d30",
    _axis(-100, 100, 8.8, even_speeds(80 / 24, 80, 24)),
    _axis(-25, 25, 12, even_speeds(2.5, 50, 20)),
    48.8,
    geometric_zoom(12),
    zoom_codes=6,
)
_EVI_D70 = _head(
    "evi-d70",
    _axis(-170, 170, 40 / 3, _geometric_speeds(1.7, 100, 24)),
    _axis(-30, 90, 40 / 3, _geometric_speeds(1.7, 90, 23)),
    48,
    geometric_zoom(18),
)
_EVI_D100 = _head(
    "evi-d100",
    _axis(-100, 100, 14.4, _D100_SPEEDS),
    _axis(-25, 25, 14.4, _D100_SPEEDS[:20]),
    65,
    geometric_zoom(10),
)
_SRG_120DH = _head(
    "srg-120dh", _axis(-100, 100, 51.2, _D100_SPEEDS), _axis(-25, 25, 51.2, _D100_SPEEDS[:20]), 71, _ZOOM_12X
)
_SRG_300H = _head(
    "srg-300h", _axis(-170, 170, 51.2, _SRG_PAN_SPEEDS), _axis(-20, 90, 51.2, _SRG_TILT_SPEEDS), 65, _ZOOM_30X
)
_SRG_360SHE = _head(
    "srg-360she", _axis(-170, 170, 512, _360SHE_SPEEDS), _axis(-30, 90, 512, _360SHE_SPEEDS), 65, _ZOOM_30X
)
_BRC_X400 = _head(
    "brc-x400",
    _axis(-170, 170, 51.2, _SRG_PAN_SPEEDS),
    _axis(-20, 90, 51.2, tuple(min(speed, 91) for speed in _SRG_PAN_SPEEDS)),
    70,
    geometric_zoom(20),
)
_BRC_X1000 = _head(
    "brc-x1000",
    _axis(-170, 170, 235.9, _360SHE_SPEEDS),
    _axis(-30, 90, 235.9, _360SHE_SPEEDS),
    64.6,
    _ZOOM_12X,
)
_BRC_H700 = _head(
    "brc-h700",
    _axis(-170, 170, 35416 / 170, _360SHE_SPEEDS),
    _axis(-30, 90, 35416 / 170, _360SHE_SPEEDS),
    60.3,
    _ZOOM_12X,
)
_GENERIC = _head(
    "generic",
    _axis(-170, 170, 14.4, even_speeds(1.7, 100, 24)),
    _axis(-30, 90, 14.4, even_speeds(1.7, 69.9, 20)),
    60.7,
    geometric_zoom(20),
)


# These two hang or stand without saying which, and tilt past the zenith, where we do not follow.
_ILME_FR7 = _head(
    "ilme-fr7",
    _axis(-170, 170, 235.9, _FR7_SPEEDS),
    _axis(-90, 90, 235.9, _FR7_SPEEDS),
    65,
    geometric_zoom(4.8),
)
_BRC_AM7 = _head(
    "brc-am7", _axis(-170, 170, 1000, _FR7_SPEEDS), _axis(-90, 90, 1000, _FR7_SPEEDS), 75, geometric_zoom(20)
)


def _like(
    sibling: HeadProfile,
    name: str,
    wide_deg: float,
    times: int,
    units_per_deg: tuple[float, float] | None = None,
) -> HeadProfile:
    """A sibling's mechanism with another lens, and perhaps another scale of pan and tilt."""
    pan, tilt = sibling.pan, sibling.tilt
    if units_per_deg:
        pan, tilt = replace(pan, step_deg=1 / units_per_deg[0]), replace(tilt, step_deg=1 / units_per_deg[1])
    return replace(sibling, name=name, pan=pan, tilt=tilt, view_deg=lens(wide_deg, geometric_zoom(times)))


_sony = partial(ViscaModel, one_goto_speed=True, presets=100)
_framing_sony = partial(_sony, tracking_off=codec.AUTO_FRAMING_OFF)
_ptzoptics = partial(
    ViscaModel, presets=255, reserved_presets=tuple(range(90, 100)), tracking_off=codec.PTZOPTICS_TRACKING_OFF
)

MODELS = {
    model.profile.name: model
    for model in (
        ViscaModel(
            EVI_D30,
            (0x0402,),
            zoom_units=0x3FF,
            slowest_zoom=2,
            presets=6,
            tracking_off=codec.AUTO_TRACKING_OFF,
            cancel_pause_s=0,
        ),
        ViscaModel(_EVI_D70, (0x040E,), presets=6),
        ViscaModel(_EVI_D100, (0x040D,), presets=6),
        ViscaModel(_SRG_120DH, (0x0511,)),
        ViscaModel(_SRG_300H, (0x0513,)),
        ViscaModel(replace(_SRG_300H, name="srg-300se"), (0x0516,)),
        _sony(_SRG_360SHE, (0x0604, 0x0605), (5, 5)),
        _sony(_BRC_X400, (0x051C, 0x051D, 0x0617, 0x061A, 0x061C, 0x061F, 0x0620)),
        _sony(_like(_BRC_X400, "srg-x120", 70, 12), (0x0618, 0x061B)),
        _framing_sony(replace(_BRC_X400, name="srg-a40"), (0x0621,)),
        _framing_sony(_like(_BRC_X400, "srg-a12", 70, 12), (0x0622,)),
        _sony(_BRC_X1000, (0x0519, 0x051A, 0x051B), (5, 4), pan_sign=-1),
        _sony(_BRC_H700, (), (5, 4), pan_sign=-1, presets=16),
        # No source gives the direction of these two. The FR7 has the X1000's scale, so it is given its sign.
        _framing_sony(_ILME_FR7, (0x051E,), (5, 5), pan_sign=-1),
        _framing_sony(_BRC_AM7, (0x051F,), (5, 5)),
        _ptzoptics(_like(_GENERIC, "ptzoptics-12x", 72.5, 12)),
        _ptzoptics(_like(_GENERIC, "ptzoptics-20x", 60.7, 20)),
        _ptzoptics(_like(_GENERIC, "ptzoptics-30x", 60.7, 30)),
        ViscaModel(_like(_GENERIC, "aver-ptc310", 70, 12, (178, 200)), presets=90),
        ViscaModel(_like(_GENERIC, "birddog-p100", 60.7, 10, (12.9, 13.1)), presets=64),
        ViscaModel(_like(_GENERIC, "birddog-p200", 63.7, 30, (9.5, 13.1)), presets=64),
        # A PTZOptics camera cannot be recognised, and others answer its command with a syntax error.
        ViscaModel(
            replace(_GENERIC, scale_guessed=True), presets=90, tracking_off=codec.PTZOPTICS_TRACKING_OFF
        ),
    )
}

ALIASES = {
    alias: name
    for name, aliases in {
        "evi-d30": "evi-d31",
        "srg-300se": "srg-301se srg-201se",
        "srg-360she": "srg-280she",
        "brc-x400": "brc-x401 srg-x400 srg-x402 srg-201m2 srg-x40uh srg-h40uh",
        "srg-x120": "srg-hd1m2",
        "brc-x1000": "brc-h800 brc-h780",
        "ptzoptics-20x": "ptzoptics",
    }.items()
    for alias in aliases.split()
}


def model_by_id(vendor_id: int, model_id: int) -> ViscaModel | None:
    """The model that a version reply names. Other makers put what they like in those fields."""
    known = (model for model in MODELS.values() if model_id in model.model_ids)
    return next(known, None) if vendor_id in SONY_VENDOR_IDS else None


def model_by_layout(nibbles: tuple[int, int]) -> ViscaModel:
    """The best guess for a camera that is known only by the length of its position reply."""
    model = MODELS[{(5, 4): "brc-x1000", (5, 5): "srg-360she"}.get(nibbles, "generic")]
    # A head that is slower than its table lags, but one that is much faster loses its subject.
    pan, tilt = (
        replace(axis, speeds_dps=even_speeds(usual.speeds_dps[0], usual.speeds_dps[-1], len(axis.speeds_dps)))
        for axis, usual in ((model.profile.pan, _GENERIC.pan), (model.profile.tilt, _GENERIC.tilt))
    )
    profile = replace(model.profile, pan=pan, tilt=tilt, scale_guessed=True)
    return replace(model, profile=profile, tracking_off=MODELS["generic"].tracking_off)
