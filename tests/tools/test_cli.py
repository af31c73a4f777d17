from importlib.metadata import version

from support.commands import command  # noqa: F401


def test_the_version_is_that_of_the_installed_package(command):  # noqa: F811
    ran = command("--version")
    assert (ran.returncode, ran.stdout) == (0, f"foveate {version('foveate')}\n")
