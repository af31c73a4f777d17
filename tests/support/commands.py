"""Runs a command in the test's own process, which spares loading the vision code again."""

from functools import partial
from subprocess import CompletedProcess
from unittest import mock

import pytest

from foveate.tools import cli


def run_command(capture, *arguments):
    """`capture` is pytest's `capsys` or `capfd`."""
    capture.readouterr()
    with mock.patch("sys.argv", ["foveate", *map(str, arguments)]), pytest.raises(SystemExit) as end:
        cli.main()
    return CompletedProcess(arguments, end.value.code, *capture.readouterr())


@pytest.fixture
def command(capsys):
    return partial(run_command, capsys)
