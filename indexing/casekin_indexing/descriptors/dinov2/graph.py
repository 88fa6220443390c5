"""DINOv2's transformer blocks as an ONNX graph with integer matrix products."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from casekin_indexing.arrays import Array

_HEAD_WIDTH = 64
_CONTRIB = "com.microsoft"
# Without VNNI, x86 adds pairs of byte products in 16 bits. 2 * 255 * 63 cannot saturate them.
WEIGHT_LEVELS = 63


def build_graph(weights: Mapping[str, Array], layers: Sequence[int]) -> bytes:
    """From embedded `tokens`, (1, token, width), to the standardised tokens after each layer.

    Layers count from 1, and those past the last one asked for are left out.
    """
    graph = _Graph(weights)
    stream = "tokens"
    standard = graph.standardise(stream)
    outputs = {}
    for index in range(max(layers)):
        block = f"encoder.layer.{index}"
        stream = graph.node("Add", stream, graph.attention(standard, block))
        stream = graph.node("Add", stream, graph.perceptron(graph.standardise(stream), block))
        outputs[index + 1] = standard = graph.standardise(stream)
    shape: list[int | str] = [1, "token", graph.width]
    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            "dinov2",
            [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(outputs[n], TensorProto.FLOAT, shape) for n in layers],
            graph.constants,
        ),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)],
        ir_version=8,
    )
    return bytes(model.SerializeToString())


def quantise(matrix: Array) -> tuple[Array, Array]:
    """Small integers, and for each column the step that they count."""
    steps = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / WEIGHT_LEVELS
    return np.rint(matrix / steps).astype(np.int8), steps.astype(np.float32)


class _Graph:
    """Collects nodes. Each method returns the name of the tensor that it made."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights
        self.width = len(weights["layernorm.weight"])
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, kind: str, *inputs: str | Array, domain: str = "", **options: Any) -> str:
        names = [self.constant(item) if isinstance(item, np.ndarray) else item for item in inputs]
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], None, None, domain, **options))
        return output

    def constant(self, value: Array) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def standardise(self, tokens: str) -> str:
        return self.node("LayerNormalization", tokens, np.ones(self.width, "f4"), epsilon=1e-6)

    def attention(self, standard: str, block: str) -> str:
        query, key, value = (
            self.after_norm(standard, f"{block}.norm1", f"{block}.attention.attention.{part}")
            for part in ("query", "key", "value")
        )
        heads = self.width // _HEAD_WIDTH
        mixed = self.node("MultiHeadAttention", query, key, value, domain=_CONTRIB, num_heads=heads)
        return self.before_scale(mixed, f"{block}.attention.output.dense", f"{block}.layer_scale1")

    def perceptron(self, standard: str, block: str) -> str:
        hidden = self.after_norm(standard, f"{block}.norm2", f"{block}.mlp.fc1")
        active = self.node("Gelu", hidden, domain=_CONTRIB)
        return self.before_scale(active, f"{block}.mlp.fc2", f"{block}.layer_scale2")

    def after_norm(self, standard: str, norm: str, dense: str) -> str:
        """A dense layer with the gain and offset of the layer norm before it folded in."""
        matrix, bias = self.weights[f"{dense}.weight"], self.weights[f"{dense}.bias"]
        gain, offset = self.weights[f"{norm}.weight"], self.weights[f"{norm}.bias"]
        return self.product(standard, (matrix * gain).T, bias + matrix @ offset)

    def before_scale(self, tokens: str, dense: str, scale: str) -> str:
        """A dense layer with the layer scale after it folded in."""
        gain = self.weights[f"{scale}.lambda1"]
        matrix, bias = self.weights[f"{dense}.weight"], self.weights[f"{dense}.bias"]
        return self.product(tokens, matrix.T * gain, bias * gain)

    def product(self, tokens: str, matrix: Array, bias: Array) -> str:
        levels, steps = quantise(matrix)
        return self.node("DynamicQuantizeMatMul", tokens, levels, steps, "", bias, domain=_CONTRIB)
