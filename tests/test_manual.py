"""The manual keeps in step with the product, and the examples of earlier releases still work.

tests/system runs the Python examples.
"""

import re
import shlex

import pytest
import typer.main
from msgspec import inspect

from foveate.config import Config, load
from foveate.tools.cli import app
from support.manual import PAGES, ROOT, blocks, examples


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)}" not in readme] == []


@pytest.mark.parametrize("text", examples("toml"))
def test_every_config_loads(text, tmp_path):
    for name in re.findall(r'(?:password|token|url)_file = "([^/~].*?)"', text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("https://127.0.0.1/a-secret-that-is-long-enough")
    camera = "" if "source" in text else "\n[cameras.main]\nsource = '/dev/video0'"
    (tmp_path / "foveate.toml").write_text(text + camera)
    assert load(tmp_path / "foveate.toml").cameras


def test_every_command_line_is_accepted():
    """They are parsed and not run, since most need a camera or the user's files."""
    lines = "".join(blocks("sh", "console", ""))
    commands = set(re.findall(r"^(?:\$ )?(?:sudo )?\S*foveate ([a-z].*)", lines, re.M))
    assert len(commands) > 50
    root = typer.main.get_command(app)
    for text in sorted(commands):
        command, words = root, shlex.split(re.split(r" [|&>]", text)[0], comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(text, words)


def test_every_command_and_option_named_in_the_text_exists():
    """Such a mention may leave out its arguments, so it is not parsed whole."""
    text = "".join(page.read_text() for page in [*PAGES, ROOT / "CHANGELOG.md"])
    mentions = set(re.findall(r"`(?:sudo )?foveate ([a-z][^`\n]*)`", text))
    assert len(mentions) > 50
    root = typer.main.get_command(app)
    for mention in sorted(mentions):
        command, words = root, mention.split()
        while words and hasattr(command, "commands"):
            assert words[0] in command.commands, mention
            command = command.commands[words.pop(0)]
        known = {"--help"} | {name for each in command.params for name in each.opts + each.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", mention)) <= known, mention


def settings(kind):
    if isinstance(kind, inspect.StructType):
        return {name for field in kind.fields for name in (field.name, *settings(field.type))}
    inner = getattr(kind, "value_type", None) or getattr(kind, "item_type", None)
    return settings(inner) if inner else set()


def test_every_setting_is_described():
    manual = "".join(page.read_text() for page in PAGES)
    names = settings(inspect.type_info(Config))
    assert "max_faces" in names
    assert [name for name in names if not re.search(rf"[`.\[]{name}[`.\]]|\b{name} =", manual)] == []
