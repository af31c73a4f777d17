import os

import pytest

from foveate.atomic_write import replace_file
from foveate.errors import FoveateError
from foveate.tools.service_files import as_owner
from support.daemon import fresh_places
from support.needs import need

SERVICE = 5000


def test_root_writes_as_the_folders_owner_and_follows_no_link_to_its_own_files():
    need(os.geteuid() == 0, "needs root, to act as another user")
    with fresh_places() as runtime:
        state, private = runtime.with_name("state"), runtime.with_name("private")
        runtime.parent.chmod(0o755)
        for folder in state, private:
            folder.mkdir()
        os.chown(state, SERVICE, SERVICE)
        with as_owner(path := state / "models/one"):
            replace_file(path, b"")
        assert path.stat().st_uid == path.parent.stat().st_uid == SERVICE

        (link := state / "calibrations").symlink_to(private)
        os.lchown(link, SERVICE, SERVICE)
        with pytest.raises(FoveateError, match="Permission denied"), as_owner(path := link / "one"):
            replace_file(path, b"")
        assert (os.geteuid(), os.getegid()) == (0, 0) and not list(private.iterdir())
