import os

import pytest


def need(found, reason):
    """Return `found`; if it is missing, skip the test, or fail it where every test must run."""
    if not found:
        (pytest.fail if os.environ.get("FOVEATE_NO_SKIPS") else pytest.skip)(reason)
    return found
