"""Commands in a mount namespace of their own, where a folder can be small or read-only."""

import os
import shlex
import subprocess

from support.needs import need


def unshared(*options):
    """The start of a command line that runs the rest in new namespaces."""
    need(not subprocess.run(["unshare", *options, "true"]).returncode, "needs root, to make a namespace")
    return ["unshare", *options]


def with_mounts(*mounts):
    """The start of a command line that runs the rest after these mounts."""
    return [*unshared("--mount"), "sh", "-ec", "\n".join([*mounts, 'exec "$@"']), "-"]


def small(folder, size_bytes):
    return f"mount -t tmpfs -o size={size_bytes} none {shlex.quote(str(folder))}"


def full(folder):
    return f"{small(folder, 4096)}; fallocate -l 4096 {shlex.quote(str(folder))}/filler"


def read_only(folder):
    return shlex.join(["mount", "--bind", "-o", "ro", str(folder), str(folder)])


def new_home(home):
    """Our environment, with every cache in its default place under `home`."""
    chosen = ("XDG_", "MPL", "NUMBA_CACHE_DIR", "CACHE_DIRECTORY")
    home.mkdir(exist_ok=True)
    return {name: value for name, value in os.environ.items() if not name.startswith(chosen)} | {
        "HOME": str(home)
    }
