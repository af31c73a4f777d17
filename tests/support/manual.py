"""The pages of the manual, and the examples in it and in the manuals of earlier releases."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
RELEASES = sorted(ROOT.glob("tests/stored/*-manual"))


def blocks(*languages):
    """Each distinct fenced block in one of these languages, with a name. "" is a block without a language."""
    pages = {page.stem: page for page in PAGES} | {
        release.name: release / "manual.md" for release in RELEASES
    }
    found = {}
    for name, page in pages.items():
        for number, (language, block) in enumerate(re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.S)):
            if language in languages:
                found.setdefault(block, f"{name}-{number}")
    return found


def examples(*languages):
    """A pytest parameter for each of those blocks."""
    return [pytest.param(block, id=name) for block, name in blocks(*languages).items()]


def programs():
    """A pytest parameter for the path of each distinct program in an `examples` folder."""
    found = {}
    for folder in ROOT, *RELEASES:
        for path in sorted(folder.glob("examples/*.py")):
            found.setdefault(path.read_text(), path)
    return [pytest.param(path, id=str(path.relative_to(ROOT))) for path in found.values()]
