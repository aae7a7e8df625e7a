"""Runs an exported network."""

from collections.abc import Callable

import numpy as np
import onnxruntime

# Pictures go in as batch x channels x height x width, float32.
Network = Callable[[np.ndarray], np.ndarray]

onnxruntime.disable_telemetry_events()


def open_session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Networks run in turn, so one that spins after its work takes cores from the next.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def load_network(model: bytes) -> Network:
    """An ONNX model with one input, as a function."""
    session = open_session(model)
    name = session.get_inputs()[0].name
    return lambda batch: session.run(None, {name: np.ascontiguousarray(batch, np.float32)})[0]


def run_on(network: Network, picture: np.ndarray) -> np.ndarray:
    """The output for one picture of height x width (x channels)."""
    return network(np.atleast_3d(picture).transpose(2, 0, 1)[None].astype(np.float32))[0]
