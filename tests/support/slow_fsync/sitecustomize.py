"""With this folder on PYTHONPATH, each fsync takes 3 s in every Python process, as on a worn SD card."""

import os
import time


def _slow(sync):
    def slow(descriptor):
        time.sleep(3)
        sync(descriptor)

    return slow


os.fsync, os.fdatasync = _slow(os.fsync), _slow(os.fdatasync)
