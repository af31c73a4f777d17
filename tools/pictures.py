"""Image files, and folders of images and videos."""

import re
from pathlib import Path

import cv2
import numpy as np

from foveate.errors import FoveateError
from foveate.video.frame import Pixels

VIDEOS = {".mp4", ".m4v", ".mkv", ".avi", ".mov", ".webm", ".mpg", ".mpeg", ".ts", ".wmv", ".y4m", ".nut"}
IMAGES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}


def listing(folder: Path) -> list[Path]:
    """The folder's entries in natural order (2.jpg before 10.jpg), without hidden files."""
    entries = (entry for entry in folder.iterdir() if not entry.name.startswith("."))
    return sorted(entries, key=lambda entry: re.sub(r"\d+", lambda run: run[0].zfill(20), entry.name.lower()))


def read_image(file: Path) -> Pixels:
    """As 8-bit BGR, turned upright if its EXIF data say so."""
    try:
        image = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR)
    except OSError as error:
        raise FoveateError(f"cannot read {file}: {error.strerror}") from None
    except cv2.error:
        image = None
    if image is None:
        raise FoveateError(f"{file} cannot be read as an image: it is damaged, or in an unknown format")
    return np.asarray(image, np.uint8)
