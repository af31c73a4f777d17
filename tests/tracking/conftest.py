import pytest

from foveate.vision.detectors import create_detector


@pytest.fixture(params=["yunet", "cascade"])
def detector(request):
    if request.param == "yunet":
        request.getfixturevalue("yunet")
    return create_detector(request.param)
