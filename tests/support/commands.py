"""Runs a command in the test's own process, which spares loading the vision code again."""

from subprocess import CompletedProcess

import pytest

from foveate.tools import cli


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["foveate", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            cli.main()
        return CompletedProcess(arguments, end.value.code, *capsys.readouterr())

    return run
