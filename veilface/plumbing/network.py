"""Runs an exported network."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable

import numpy as np
import onnxruntime

from veilface.plumbing.workers import CORES

# Pictures go in as batch x channels x height x width, float32.
Network = Callable[[np.ndarray], np.ndarray]

MOST_THREADS = 4

# On Windows, telemetry goes through the system's event tracing, which has this switch of its own.
onnxruntime.disable_telemetry_events()


def _new_session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The face and the iris run side by side, so each takes half the cores.
    options.intra_op_num_threads = min(max(1, CORES // 2), MOST_THREADS)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3  # errors only
    providers: list = ["CPUExecutionProvider"]
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        # CUDA comes with the onnxruntime-gpu package. TF32 would move scores away from a CPU's.
        providers.insert(0, ("CUDAExecutionProvider", {"use_tf32": "0"}))
    return onnxruntime.InferenceSession(model, options, providers)


class _Sessions:
    """This process's session for each network in use."""

    def __init__(self) -> None:
        self._start_empty()

    def _start_empty(self) -> None:
        self._loading = threading.Lock()
        self._loaded = weakref.WeakKeyDictionary[OnnxNetwork, onnxruntime.InferenceSession]()

    def of(self, network: "OnnxNetwork") -> onnxruntime.InferenceSession:
        if network not in self._loaded:
            with self._loading:
                if network not in self._loaded:
                    self._loaded[network] = _new_session(network.model)
        return self._loaded[network]

    def abandon(self) -> None:
        """In a forked child, leaks the parent's sessions.

        Freeing a session waits for its threads, and a fork does not copy them, so the child would
        hang. A reference held from Python would not do: it is dropped at exit.
        """
        for session in self._loaded.values():
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
        self._start_empty()


class OnnxNetwork:
    """An ONNX model with one input, as a function from a batch to the model's first output.

    It loads on first use, survives a fork, and can be sent to a worker.
    """

    def __init__(self, model: bytes) -> None:
        self.model = model

    @property
    def input(self) -> onnxruntime.NodeArg:
        """The name, shape and type of the model's input."""
        return _sessions.of(self).get_inputs()[0]

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        inputs = {self.input.name: np.ascontiguousarray(batch, np.float32)}
        outputs = _sessions.of(self).run(None, inputs)
        return outputs[0]


_sessions = _Sessions()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_sessions.abandon)


def run_on(network: Network, picture: np.ndarray) -> np.ndarray:
    """The output for one picture of height x width (x channels)."""
    channels_first = np.atleast_3d(picture).transpose(2, 0, 1)
    batch = channels_first[None].astype(np.float32)
    return network(batch)[0]
