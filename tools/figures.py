"""The one place that imports matplotlib, so that it writes only in Foveate's cache folder.

Left alone it makes folders in `~/.config` and `~/.cache`, and runs fontconfig, which makes more. Its bundled
font is the only one that we use.
"""

import os

from foveate import paths

os.environ.update(MPLCONFIGDIR=str(paths.cache_dir() / "matplotlib"), MPL_IGNORE_SYSTEM_FONTS="1")

from matplotlib import rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

__all__ = ["Axes", "Figure", "rc_context", "ticker"]
