"""The manual keeps in step with the product. tests/system runs its Python examples."""

import re
import shlex

import pytest
import typer.main
from msgspec import inspect

from foveate.config import Config, load
from foveate.tools.cli import app
from support.manual import PAGES, ROOT, examples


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
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("text", examples("toml"))
def test_every_config_loads(text, tmp_path):
    for name in re.findall(r'(?:password|token)_file = "([^/~].*?)"', text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("a-secret-that-is-long-enough")
    camera = "" if "source" in text else "\n[cameras.main]\nsource = '/dev/video0'"
    (tmp_path / "foveate.toml").write_text(text + camera)
    assert load(tmp_path / "foveate.toml").cameras


def test_every_command_and_option_exists():
    lines = [line for block in examples("sh", "console") for line in block.values[0].splitlines()]
    commands = [
        match[1] for line in lines if (match := re.match(r"(?:\$ )?(?:sudo )?\S*foveate ([a-z].*)", line))
    ]
    assert len(commands) > 30
    for text in commands:
        command, words = typer.main.get_command(app), shlex.split(re.split(r" [|&>]", text)[0], comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert {word.partition("=")[0] for word in words if re.match("--?[a-z]", word)} <= known, text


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
