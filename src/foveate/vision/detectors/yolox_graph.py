"""The form of a YOLOX export: rewriting one for any picture size, and trying it."""

import numpy as np

from foveate.vision.detectors.session import open_session

STRIDES = (8, 16, 32)
PADDING = 114
OBJECTNESS, PERSON_CLASS = 4, 5
"""Columns of the output. Before them come the offsets and the log sizes, in cells."""

_TRIAL_HEIGHT, _TRIAL_WIDTH = 64, 96


def with_free_size(content: bytes) -> bytes:
    """The export with an input of any height and width. Raises ValueError."""
    # Imported here since it is slow to load, and is needed once for each model.
    import onnx

    try:
        export = onnx.load_from_string(content)
    except Exception as error:  # Protobuf's, which is onnx's dependency and not ours.
        raise ValueError("it is cut off, or is no ONNX file") from error
    graph = export.graph
    weights = {tensor.name for tensor in graph.initializer}
    shapes = [entry.type.tensor_type.shape.dim for entry in graph.input if entry.name not in weights]
    if [len(shape) for shape in shapes] != [4] or len(graph.output) != 1:
        raise ValueError("it has other inputs or outputs")
    shapes[0][2].dim_param, shapes[0][3].dim_param = "height", "width"
    graph.output[0].type.tensor_type.ClearField("shape")
    graph.ClearField("value_info")
    resizable: bytes = export.SerializeToString()
    return resizable


def check_output(graph: bytes) -> None:
    """Raises ValueError unless the network answers a blank picture as YOLOX does."""
    picture = np.full((1, 3, _TRIAL_HEIGHT, _TRIAL_WIDTH), PADDING, np.float32)
    try:
        session = open_session(graph)
        rows = session.run(None, {session.get_inputs()[0].name: picture})[0][0]
    except Exception as error:  # The errors of onnxruntime have no other common base.
        raise ValueError("it does not run on a picture") from error
    cells = sum(_TRIAL_HEIGHT * _TRIAL_WIDTH // stride**2 for stride in STRIDES)
    if rows.ndim != 2 or len(rows) != cells or rows.shape[1] <= PERSON_CLASS:
        raise ValueError("its output has another shape")
    scores = rows[:, OBJECTNESS:]
    if not (np.isfinite(rows).all() and scores.min() >= 0 and scores.max() <= 1):
        raise ValueError("its scores are not probabilities")
