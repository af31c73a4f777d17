"""What sets one drawn person apart from another."""

import random
from typing import Literal, NamedTuple, get_args

from foveate.sim.art.canvas import Colour, rgb

Hairdo = Literal["short", "parted", "long", "bob", "bun", "curly"]
Outfit = Literal["plain", "striped", "jacket", "tee"]

SKINS = tuple(map(rgb, (0xF6D8C4, 0xEFC5A5, 0xE2B08A, 0xD09A6E, 0xB97F55, 0x9E6843, 0x815236, 0x66402B)))
"""From light to dark."""
_DARK_HAIR = tuple(map(rgb, (0x17120F, 0x241812, 0x1A1A1F)))
_ANY_HAIR = _DARK_HAIR + tuple(map(rgb, (0x4A2E1B, 0x7A3B1A, 0xA9803F, 0x77757A)))
_TOPS = tuple(
    map(
        rgb,
        (0xC8372D, 0x2457A6, 0xE5A823, 0x2E8B57, 0x6B3FA0, 0xE8E4DC, 0x26292F, 0xD9662B, 0x1F9AA8, 0xC9558B),
    )
)
_TROUSERS = tuple(map(rgb, (0x27364F, 0x2B2B2E, 0x6E6250, 0x3E5C80)))


class PersonAppearance(NamedTuple):
    skin: Colour
    hair: Colour
    hairdo: Hairdo
    top: Colour
    outfit: Outfit
    trousers: Colour
    face_height_m: float
    """From the floor to the middle of the face."""
    eye_gap_m: float
    mouth_width_m: float


def random_appearances(rng: random.Random, count: int) -> list[PersonAppearance]:
    """People who differ in skin and clothes for as long as the palettes last."""
    tones, tops = rng.sample(range(len(SKINS)), len(SKINS)), rng.sample(_TOPS, len(_TOPS))
    return [
        PersonAppearance(
            skin=SKINS[(tone := tones[i % len(tones)])],
            hair=rng.choice(_ANY_HAIR if tone < len(SKINS) // 2 - 1 else _DARK_HAIR),
            hairdo=rng.choice(get_args(Hairdo)),
            top=tops[i % len(tops)],
            outfit=rng.choice(get_args(Outfit)),
            trousers=rng.choice(_TROUSERS),
            face_height_m=rng.uniform(1.52, 1.72),
            eye_gap_m=rng.uniform(0.062, 0.068),
            mouth_width_m=rng.uniform(0.054, 0.064),
        )
        for i in range(count)
    ]
