"""Whisper's layers as a graph for ONNX Runtime, with weights of 8 bits."""

import os
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from sluport.engines.speech.whisper.checkpoint import Checkpoint
from sluport.schemas.cores import cores

Array = NDArray[Any]
_CONTRIBUTED = "com.microsoft"
_CONTRIBUTED_OPERATORS = ("DynamicQuantizeMatMul", "FusedMatMul")
# More gain little on matrices of this size.
_MAX_THREADS = 4


class Graph:
    """Values are known by their names. Tokens or positions are rows: [rows, heads, width]."""

    def __init__(self, *inputs: str) -> None:
        self._inputs = inputs
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def __call__(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        domain = _CONTRIBUTED if operator in _CONTRIBUTED_OPERATORS else None
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, array: Array) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)

    def reshape(self, x: str, *shape: int) -> str:
        return self("Reshape", x, np.array(shape, np.int64))

    def session(self, *outputs: str) -> Any:
        inputs, results = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (self._inputs, outputs)
        )
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIBUTED, 1)]
        model = helper.make_model(
            helper.make_graph(self._nodes, "whisper", inputs, results),
            ir_version=10,
            opset_imports=versions,
        )
        # One at a time, so that the weights are never held twice.
        while self._constants:
            model.graph.initializer.append(self._constants.pop())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = _threads(), 3
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # It would keep a plan of memory for each new length.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )


class Transformer(Graph):
    """The layers of a checkpoint's "encoder" or "decoder"."""

    def __init__(self, checkpoint: Checkpoint, part: str, *inputs: str) -> None:
        super().__init__(*inputs)
        self._checkpoint, self._part = checkpoint, part
        self._heads = checkpoint.size(f"{part}_attention_heads")
        self._scale = (checkpoint.size("d_model") / self._heads) ** -0.5

    def weight(self, name: str) -> Array:
        return self._checkpoint.weight(f"{self._part}.{name}")

    def normalise(self, name: str, x: str) -> str:
        scale, shift = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self("LayerNormalization", x, scale, shift)

    def products(self, x: str, *matrices: tuple[Array, Array]) -> list[str]:
        """`x` times each quantised matrix. The operator rounds all rows on one scale, so each is
        first brought to the same size: a few of Whisper's are far larger than the rest."""
        size = self("ReduceMax", self("Abs", x), np.array([-1], np.int64))
        size = self("Max", size, np.array(1e-9, np.float32))
        scaled = self("Div", x, size)
        return [
            self("Mul", self("DynamicQuantizeMatMul", scaled, whole.T, steps), size)
            for whole, steps in matrices
        ]

    def linear(self, x: str, *names: str) -> list[str]:
        products = self.products(x, *(quantise(self.weight(f"{n}.weight")) for n in names))
        return [
            y if name.endswith("k_proj") else self("Add", y, self.weight(f"{name}.bias"))
            for name, y in zip(names, products, strict=True)
        ]

    def project(self, name: str, x: str, parts: str) -> list[str]:
        """Those of the queries, keys and values that `parts` names by their letters."""
        projected = self.linear(x, *(f"{name}.{part}_proj" for part in parts))
        return [self.reshape(y, 0, self._heads, -1) for y in projected]

    def affinities(self, queries: str, keys: str) -> str:
        """[heads, queries, keys]"""
        return self(
            "FusedMatMul", queries, keys, alpha=self._scale, transBatchA=1, transBatchB=1, transB=1
        )

    def mix(self, shares: str, values: str) -> str:
        return self("FusedMatMul", shares, values, transBatchB=1)

    def attend(self, queries: str, keys: str, values: str, bias: str) -> str:
        return self.mix(self("Softmax", self("Add", self.affinities(queries, keys), bias)), values)

    def add_attended(self, name: str, x: str, mixed: str) -> str:
        rows = self.reshape(self("Transpose", mixed, perm=[1, 0, 2]), 0, -1)
        return self("Add", x, *self.linear(rows, f"{name}.out_proj"))

    def feed_forward(self, layer: str, x: str) -> str:
        (hidden,) = self.linear(self.normalise(f"{layer}.final_layer_norm", x), f"{layer}.fc1")
        return self("Add", x, *self.linear(self("Gelu", hidden), f"{layer}.fc2"))


def quantise(matrix: Array) -> tuple[Array, Array]:
    """Whole numbers, and for each row what one of them is worth."""
    steps = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)), 1e-9) / _largest()
    scaled = matrix / steps[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), steps


@cache
def _largest() -> int:
    """Processors without VNNI add pairs of products in 16 bits, which 8-bit weights overflow."""
    graph, full = Graph("x"), np.full((64, 64), 127, np.int8)
    product = graph("DynamicQuantizeMatMul", "x", full, np.ones(64, np.float32))
    session = graph.session(product)
    sums = [session.run(None, {"x": np.ones((rows, 64), np.float32)})[0] for rows in (1, 8)]
    return 127 if np.allclose(np.concatenate(sums), 64 * 127, rtol=0.01) else 63


def _threads() -> int:
    given = os.environ.get("OMP_NUM_THREADS", "")
    return int(given) if given.isdecimal() else min(cores(), _MAX_THREADS)
