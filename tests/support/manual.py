"""The pages of the manual, and the examples in them."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(*languages):
    """A pytest parameter for each fenced block in one of these languages."""
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (language, block) in enumerate(re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.S))
        if language in languages
    ]
