"""A model pack: a folder with the networks, the PCA bases, the thresholds, and a card with their checksums."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from veilface.capture import Extractor
from veilface.errors import ModelPackError, NewerFormatError
from veilface.face.align import FaceInput
from veilface.files import write_new
from veilface.fusion.code import Projection
from veilface.fusion.decision import DecisionRule
from veilface.images import Capture
from veilface.network import load_network

PACK_FORMAT = 1
DEFAULT_PACK = Path(__file__).parent / "default_pack"
CARD = "card.json"
NETWORKS = ("face_locator", "face_embedder", "iris_segmenter", "iris_embedder", "generator", "reader")
FILES = (*(f"{name}.onnx" for name in NETWORKS), "dcgan.safetensors", "pca.safetensors", "thresholds.json")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelPackError(f"The model pack is incomplete: {path}: {error.strerror}.") from None


class ModelPack:
    """Reads and checks every file once, so that what runs is what was checked."""

    def __init__(self, folder: Path = DEFAULT_PACK, expected_digest: str | None = None) -> None:
        self.files = {CARD: _read(folder / CARD)}
        self.digest = _checksum(self.files[CARD])
        if expected_digest not in (None, self.digest):
            raise ModelPackError(f"The model pack in {folder} was edited or replaced. Restore the original.")
        try:
            self.card = json.loads(self.files[CARD])
            if self.card["format"] > PACK_FORMAT:
                raise NewerFormatError(f"The model pack {folder}", self.card["format"], PACK_FORMAT)
            checksums = {name: self.card["sha256"][name] for name in FILES}
            face_input = FaceInput(**self.card["face_input"])
        except (ValueError, KeyError, TypeError):
            raise ModelPackError(f"{folder / CARD} is not a model pack's card.") from None
        for name, checksum in checksums.items():
            self.files[name] = _read(folder / name)
            if _checksum(self.files[name]) != checksum:
                raise ModelPackError(f"The model pack was edited: {folder / name} fails its checksum.")

        files = self.files
        self.network = cache(lambda name: load_network(files[f"{name}.onnx"]))
        self.extractor = Extractor(self.network, face_input)
        self.rule = DecisionRule(**json.loads(files["thresholds.json"]))
        pca = safetensors.numpy.load(files["pca.safetensors"])
        self._face_projection = Projection(pca["face_mean"], pca["face_basis"])
        self._iris_projection = Projection(pca["iris_mean"], pca["iris_basis"])

    def face_code(self, capture: Capture) -> np.ndarray:
        return self._face_projection(self.extractor.face_embedding(capture))

    def iris_code(self, capture: Capture) -> np.ndarray:
        return self._iris_projection(self.extractor.iris_embedding(capture))

    def copy_to(self, folder: Path) -> None:
        folder.mkdir()
        for name, content in self.files.items():
            write_new(folder / name, content)


def write_pack(folder: Path, files: Mapping[str, bytes], card: Mapping[str, Any]) -> None:
    checksums = {name: _checksum(files[name]) for name in FILES}
    for name in FILES:
        write_new(folder / name, files[name])
    write_new(folder / CARD, json.dumps({**card, "format": PACK_FORMAT, "sha256": checksums}, indent=2).encode())
