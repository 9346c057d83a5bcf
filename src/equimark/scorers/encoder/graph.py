"""The encoder as an ONNX graph. It takes one window of tokens, so no other text can touch its quantisation."""

import os
from collections.abc import Callable, Sequence
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime

from equimark.core.arrays import Floats, Ints
from equimark.scorers.encoder import onnx_file
from equimark.scorers.encoder.weights import Weights

_OUTSIDE = ("tokenizer", "words", "words.scale", "positions")
"""The graph is given the tokens' embeddings, so that it needs no copy of a vocabulary's 200 MB."""


class _Graph:
    """Named values: `states.N` after layer N (from 1), its feed-forward `units.N`, and each linear map's `X.input`."""

    def __init__(self, weights: Weights) -> None:
        self.described = weights.described
        self.arrays = {name: array for name, array in weights.arrays.items() if name not in _OUTSIDE}
        self.nodes: list[onnx_file.Pieces] = []
        states = self.norm("embedded", "first_norm")
        if "projection" in self.arrays:
            states = self.linear(states, "projection")
        for layer in range(self.described["layers"]):
            states = self.layer(states, layer)

    def add(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"value{len(self.nodes)}"
        self.nodes.append(onnx_file.node(operator, inputs, name, **attributes))
        return name

    def constant(self, value: Any, dtype: type = np.int64) -> str:
        name = f"constant{value}"
        self.arrays[name] = np.asarray(value, dtype=dtype)
        return name

    def norm(self, states: str, part: str, name: str = "") -> str:
        return self.add(
            "LayerNormalization", states, part, f"{part}.bias", name=name, epsilon=float(self.described["epsilon"])
        )

    def linear(self, states: str, part: str) -> str:
        states = self.add("Identity", states, name=f"{part}.input")
        if f"{part}.scale" not in self.arrays:
            return self.add("Add", self.add("MatMul", states, part), f"{part}.bias")
        if f"{part}.centre" in self.arrays:
            states = self.add("Mul", self.add("Sub", states, f"{part}.centre"), f"{part}.damping")
        # Each token is scaled by its own largest value, because a few tokens have huge ones.
        largest = self.add("ReduceMax", self.add("Abs", states), self.constant([1]))
        largest = self.add("Max", largest, self.constant(1e-6, np.float32))
        product = self.add(
            "DynamicQuantizeMatMul", self.add("Div", states, largest), part, f"{part}.scale", domain="com.microsoft"
        )
        return self.add("Add", self.add("Mul", product, largest), f"{part}.bias")

    def layer(self, states: str, layer: int) -> str:
        heads, width = self.described["heads"], len(self.arrays[f"{layer}.mix.bias"])
        three = self.linear(states, f"{layer}.attend")
        three = self.add("Reshape", three, self.constant([-1, 3, heads, width // heads]))
        three = self.add("Transpose", three, perm=[1, 2, 0, 3])
        query, key, value = (self.add("Gather", three, self.constant(number)) for number in range(3))
        alpha = float(width // heads) ** -0.5
        scores = self.add("FusedMatMul", query, key, transB=1, alpha=alpha, domain="com.microsoft")
        mixed = self.add("Transpose", self.add("MatMul", self.add("Softmax", scores), value), perm=[1, 0, 2])
        mixed = self.linear(self.add("Reshape", mixed, self.constant([-1, width])), f"{layer}.mix")
        states = self.norm(self.add("Add", states, mixed), f"{layer}.mix_norm")
        units = self.linear(states, f"{layer}.up")
        units = self.add("Gelu", units, name=f"units.{layer + 1}", approximate=self.described["gelu"])
        states = self.add("Add", states, self.linear(units, f"{layer}.down"))
        return self.norm(states, f"{layer}.down_norm", f"states.{layer + 1}")


def session(weights: Weights, outputs: Sequence[str]) -> Callable[[Ints], list[Floats]]:
    """From tokens to the outputs, each tokens × width. It runs on the calling thread alone, which may be any."""
    built = _Graph(weights)
    model = onnx_file.model(built.nodes, built.arrays, {"embedded": "float32"}, dict.fromkeys(outputs, "float32"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level, options.enable_mem_pattern = 1, 3, False
    running = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda tokens: running.run(outputs, {"embedded": weights.embedded(tokens)})
