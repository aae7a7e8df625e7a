"""Loads another ONNX face recogniser, from a file, a folder or the Hugging Face hub."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from veilface.errors import ModelPackError, UnavailableError
from veilface.face.align import FaceInput
from veilface.plumbing import hub
from veilface.plumbing.network import OnnxNetwork


def _download(hub_id: str) -> Path:
    """`hub_id` is OWNER/NAME, or OWNER/NAME/FILE."""
    parts = hub_id.split("/")
    repository = "/".join(parts[:2])
    file = "/".join(parts[2:])
    advice = "Download the model, and give its folder instead."
    try:
        return hub.download(repository, file or "*.onnx", advice) / file
    except UnavailableError as error:  # the user named this model, so nothing goes on without it
        raise ModelPackError(f"{hub_id!r} is not a file or folder. {error}") from None


def _model_file(source: str) -> Path:
    path = Path(source) if Path(source).exists() else _download(source)
    files = [path] if path.is_file() else sorted(path.rglob("*.onnx"))
    if len(files) != 1:
        names = "".join(f"\n  {source}/{file.relative_to(path).as_posix()}" for file in files)
        raise ModelPackError(
            f"{source} holds {len(files)} ONNX files. Name one with --face-model.{names}"
        )
    return files[0]


def load_recogniser(source: str, face_input: FaceInput) -> tuple[bytes, FaceInput]:
    """The model, and `face_input` with the size and layout that the model declares.

    Raises:
        ModelPackError: `source` does not lead to one ONNX model of square colour faces.
    """
    file = _model_file(source)
    network = OnnxNetwork(file.read_bytes())
    try:
        shape = network.input.shape
        size = shape[2] if isinstance(shape[2], int) else face_input.size
        face_input = replace(face_input, size=size, channels_last=shape[3] == 3)
        network(face_input.batch(np.zeros((size, size, 3))))
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise ModelPackError(
            f"{file} is not a one-file ONNX model of square colour faces: {error}"
        ) from None
    return network.model, face_input
