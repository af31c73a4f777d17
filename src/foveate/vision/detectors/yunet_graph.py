"""Rebuilds YuNet's graph to take any picture size, and to spend less time per call.

On a small patch the time goes to the number of operators more than to arithmetic. So the landmark heads are
dropped, and at each stride the three remaining heads become one, whose channels are the class and object
logits and the box's four numbers. The one output lists every cell of every stride.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from foveate.vision.detectors.yunet import CHANNELS, STRIDES

_HEADS = ("cls", "obj", "bbox")


def rebuild(original: bytes) -> bytes:
    model = onnx.load_from_string(original)
    graph = model.graph
    maker = {node.output[0]: node for node in graph.node}
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}

    def convolution_behind(name: str) -> onnx.NodeProto:
        node = maker[name]
        return node if node.op_type == "Conv" else convolution_behind(node.input[0])

    def merged(layers: list[onnx.NodeProto], source: str, name: str, groups: int) -> onnx.NodeProto:
        for index, part in ((1, "weight"), (2, "bias")):
            stacked = np.concatenate([weights[layer.input[index]] for layer in layers])
            padding = [(0, CHANNELS - len(stacked))] + [(0, 0)] * (stacked.ndim - 1)
            weights[f"{name}.{part}"] = np.pad(stacked, padding)
        pads = [weights[f"{name}.weight"].shape[-1] // 2] * 4
        return helper.make_node(
            "Conv", [source, f"{name}.weight", f"{name}.bias"], [name], group=groups, pads=pads
        )

    nodes = list(graph.node)
    weights["flat"] = np.array([CHANNELS, -1])
    for stride in STRIDES:
        depthwise = [convolution_behind(f"{head}_{stride}") for head in _HEADS]
        pointwise = [maker[layer.input[0]] for layer in depthwise]
        nodes.append(merged(pointwise, pointwise[0].input[0], f"mixed_{stride}", 1))
        nodes.append(merged(depthwise, f"mixed_{stride}", f"head_{stride}", CHANNELS))
        nodes.append(helper.make_node("Reshape", [f"head_{stride}", "flat"], [f"cells_{stride}"]))
    nodes.append(helper.make_node("Concat", [f"cells_{stride}" for stride in STRIDES], ["cells"], axis=1))

    needed = {"cells"}
    for node in reversed(nodes):
        if node.output[0] in needed:
            needed.update(node.input)
    floats = onnx.TensorProto.FLOAT
    graph.CopyFrom(
        helper.make_graph(
            [node for node in nodes if node.output[0] in needed],
            "yunet",
            [helper.make_tensor_value_info("input", floats, [1, 3, "height", "width"])],
            [helper.make_tensor_value_info("cells", floats, [CHANNELS, None])],
            [numpy_helper.from_array(value, name) for name, value in weights.items() if name in needed],
        )
    )
    result: bytes = model.SerializeToString()
    return result
