import shutil

import pytest

from foveate.config import Camera, Config
from foveate.daemon import preflight
from foveate.errors import UsageError
from foveate.vision.detectors.model_files import FACE, PERSON


@pytest.mark.parametrize(("model", "reader"), [(FACE, "prepared_model"), (PERSON, "prepared_export")])
def test_a_model_is_read_again_only_when_its_file_has_changed(models, tmp_path, monkeypatch, model, reader):
    shutil.copyfile(models / model.file_name, tmp_path / model.file_name)
    monkeypatch.setenv("FOVEATE_MODELS", str(tmp_path))
    reads, read = [], getattr(preflight, reader)
    monkeypatch.setattr(preflight, reader, lambda *path: reads.append(read(*path)))
    config = Config(cameras={"door": Camera(source="/door.mp4")})
    for _ in range(3):
        preflight.prepare(config)
    assert len(reads) == 1
    model.path.write_bytes(b"cut off")
    for _ in range(2):
        with pytest.raises(UsageError, match=model.file_name):
            preflight.prepare(config)
