"""Runs an exported network."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import onnxruntime

from veilface.plumbing.workers import CORES

# Pictures go in as batch x channels x height x width, float32.
Network = Callable[[np.ndarray], np.ndarray]

onnxruntime.disable_telemetry_events()


class OnnxNetwork:
    """An ONNX model with one input, as a function. It loads on first use, and can be sent to a worker."""

    def __init__(self, model: bytes) -> None:
        self.model = model

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return OnnxNetwork, (self.model,)

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        # The face and the iris run side by side, so each takes half the cores, and none spins after its work.
        options.intra_op_num_threads = min(max(1, CORES // 2), 4)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        # CUDA comes with the onnxruntime-gpu package. TF32 would move scores away from a CPU's.
        cuda = [("CUDAExecutionProvider", {"use_tf32": "0"})]
        has_cuda = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
        return onnxruntime.InferenceSession(
            self.model, options, [*(cuda if has_cuda else []), "CPUExecutionProvider"]
        )

    @cached_property
    def input(self) -> onnxruntime.NodeArg:
        return self._session.get_inputs()[0]

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return self._session.run(None, {self.input.name: np.ascontiguousarray(batch, np.float32)})[
            0
        ]


def run_on(network: Network, picture: np.ndarray) -> np.ndarray:
    """The output for one picture of height x width (x channels)."""
    return network(np.atleast_3d(picture).transpose(2, 0, 1)[None].astype(np.float32))[0]
