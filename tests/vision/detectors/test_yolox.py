import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from foveate.errors import FoveateError
from foveate.geometry.box import Box
from foveate.tools.evaluation.mot_files import read_mot
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame
from foveate.vision.detectors.yolox import STRIDES, YoloxDetector


def export(path, strides=STRIDES, sharpness=1.0):
    """A network of YOLOX's form that takes each red cell of stride 32 for a person of 32 × 64."""
    nodes, weights = [], {"rows": np.array([1, 6, -1])}
    for stride in strides:
        kernel = np.zeros((6, 3, stride, stride), np.float32)
        kernel[4, 2] = sharpness * (stride == 32) / 255 / stride**2
        weights[f"w{stride}"], weights[f"b{stride}"] = kernel, np.float32([0.5, 0.5, 0, np.log(2), 0, 1])
        layer = ["picture", f"w{stride}", f"b{stride}"]
        nodes.append(helper.make_node("Conv", layer, [f"c{stride}"], strides=[stride] * 2))
        nodes.append(helper.make_node("Reshape", [f"c{stride}", "rows"], [f"r{stride}"]))
    nodes.append(helper.make_node("Concat", [f"r{stride}" for stride in strides], ["all"], axis=2))
    nodes.append(helper.make_node("Transpose", ["all"], ["cells"], perm=[0, 2, 1]))
    graph = helper.make_graph(
        nodes,
        "red",
        [helper.make_tensor_value_info("picture", onnx.TensorProto.FLOAT, [1, 3, 416, 416])],
        [helper.make_tensor_value_info("cells", onnx.TensorProto.FLOAT, [1, 3549, 6])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=7), path)
    return path


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_box_in_a_shrunken_crop_comes_back_in_the_frames_pixels(tmp_path, mirrored):
    image = np.zeros((400, 600, 3), np.uint8)
    image[114:178, 164:228, 2] = 255
    detector = YoloxDetector(export(tmp_path / "red.onnx"))
    (found,) = detector.detect(Frame.from_bgr(image), Box(100, 50, 320, 192), 160, 96, mirrored=mirrored)
    assert found.box == pytest.approx((164, 82, 64, 128), abs=0.01)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "cannot read the person model"),
        (lambda path: path.write_bytes(b""), "other inputs or outputs"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "cut off"),
        (lambda path: path.write_text("<html>Not found</html>"), "no ONNX file"),
        (lambda path: export(path, strides=(16, 32)), "another shape"),
        (lambda path: export(path, sharpness=np.nan), "not probabilities"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"Concat", b"Corcat")), "does not run"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_with_its_name_and_the_cause(tmp_path, spoil, cause):
    spoil(path := export(tmp_path / "mine.onnx"))
    with pytest.raises(FoveateError, match=cause) as caught:
        YoloxDetector(path)
    assert "mine.onnx" in str(caught.value)


def test_the_face_model_is_not_taken_for_a_person_model(models):
    with pytest.raises(FoveateError, match="not a usable person model"):
        YoloxDetector(models / "face_detection_yunet_2023mar.onnx")


def test_every_export_finds_the_labelled_people(models, footage):
    folder = footage / "crowds" / "TUD-Stadtmitte"
    with VideoFile(folder / "video.mp4") as video:
        frame, _ = next(iter(video))
    labels = read_mot(folder / "gt.txt")[0].values()
    found = [
        YoloxDetector(model).detect(frame, Box(0, 0, 640, 480), 370, 278)
        for model in models.rglob("yolox_nano.onnx")
    ]
    sure = [[box for box, score in people if score > 0.6] for people in found]
    assert len(sure[0]) >= 5
    assert all(any(box.iou(label.box) > 0.5 for label in labels) for box in sure[0])
    assert all(np.allclose(boxes, sure[0], atol=0.5) for boxes in sure)
