"""Preset numbers that security cameras take for commands, such as a flip, a patrol, a menu or a reset."""

PELCO = frozenset((33, 34, *range(92, 100)))
HIKVISION = PELCO | {*range(35, 47), *range(100, 111), 130, 131, 132, 200}
