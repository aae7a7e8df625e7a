"""From a torch module to the form that a model pack holds."""

import io
import warnings

import numpy as np
import onnx
import safetensors.torch
import torch
from onnx import helper, numpy_helper
from torch import nn

from veilface.plumbing.network import Network


def as_network(module: nn.Module) -> Network:
    """A torch module that the pipeline's stages can call, without exporting it."""
    device = next(module.parameters()).device

    def network(batch: np.ndarray) -> np.ndarray:
        output = module(torch.from_numpy(batch).to(device))
        return output.detach().cpu().numpy()

    return network


def half_weights(module: nn.Module) -> bytes:
    """As safetensors in float16, from which training can go on. The module itself is halved."""
    weights = module.half().state_dict()
    packed = {name: value.contiguous().cpu() for name, value in weights.items()}
    return safetensors.torch.save(packed)


def _halve(graph: onnx.GraphProto) -> None:
    """Stores each weight as float16, behind a cast back to float32."""
    for weight in graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT:
            name = weight.name
            halved = numpy_helper.to_array(weight).astype(np.float16)
            weight.CopyFrom(numpy_helper.from_array(halved, f"{name}.half"))
            cast = helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


def to_onnx(module: nn.Module, shape: tuple[int, ...], any_size: bool = False) -> bytes:
    """Exports for any batch of inputs of this shape, or with `any_size` of any height and width.

    Weights are stored as float16, and computed as float32.
    """
    axes = {0: "batch", 2: "height", 3: "width"} if any_size else {0: "batch"}
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter, because the newer one writes source paths into the file.
        torch.onnx.export(
            module.cpu().eval(),
            (torch.zeros(1, *shape),),
            buffer,  # type: ignore[arg-type]
            input_names=["input"],
            dynamic_axes={"input": axes},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    _halve(model.graph)
    return model.SerializeToString()
