"""A model pack: a folder with the networks, the PCA bases, the thresholds, and a card with their checksums."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from veilface.errors import ModelPackError, NewerFormatError
from veilface.face.align import FaceInput
from veilface.fusion.centring import Centring
from veilface.fusion.code import CodeShape, Projection
from veilface.fusion.decision import DecisionRule
from veilface.iris.unwrap import IrisInput
from veilface.packs.extractor import Extractor
from veilface.plumbing.files import write_new
from veilface.plumbing.images import ImageSource, load_eye, load_face
from veilface.plumbing.network import OnnxNetwork, run_on
from veilface.plumbing.quality import Quality

PACK_FORMAT = 1
DEFAULT_PACK = Path(__file__).parent / "default"
PACK_FOLDER = "model"  # within a gallery or an export
CARD = "card.json"
NETWORKS = (
    "face_locator",
    "face_embedder",
    "iris_segmenter",
    "iris_embedder",
    "generator",
    "reader",
)
FILES = (*(f"{name}.onnx" for name in NETWORKS), "pca.safetensors", "thresholds.json")
TRAINING_WEIGHTS = "dcgan.safetensors"  # only fine-tuning reads them, so no gallery keeps them


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read(source: Path | Mapping[str, bytes], name: str) -> bytes:
    try:
        return (source / name).read_bytes() if isinstance(source, Path) else source[name]
    except OSError as error:
        raise ModelPackError(
            f"The model pack is incomplete: {error.filename}: {error.strerror}."
        ) from None
    except KeyError:
        raise ModelPackError(
            f"The gallery's model pack is incomplete: {name} is missing."
        ) from None


@dataclass(frozen=True)
class Encoded:
    """One half of a code, as it is stored, and how good its capture was."""

    code: np.ndarray = field(repr=False)
    quality: Quality


class ModelPack:
    """Reads and checks every file once, so that what runs is what was checked."""

    def __init__(
        self, source: Path | Mapping[str, bytes] = DEFAULT_PACK, expected_digest: str | None = None
    ) -> None:
        """`source` is a folder, or the files by name."""
        folder = source if isinstance(source, Path) else Path("model")
        self.files = {CARD: _read(source, CARD)}
        self.digest = _checksum(self.files[CARD])
        if expected_digest not in (None, self.digest):
            raise ModelPackError(
                f"The model pack in {folder} was edited or replaced. Restore the original."
            )
        try:
            self.card = json.loads(self.files[CARD])
            if self.card["format"] > PACK_FORMAT:
                raise NewerFormatError(f"The model pack {folder}", self.card["format"], PACK_FORMAT)
            checksums = {name: self.card["sha256"][name] for name in FILES}
            face_input = FaceInput(**self.card["face_input"])
        except (ValueError, KeyError, TypeError):
            raise ModelPackError(f"{folder / CARD} is not a model pack's card.") from None
        for name, checksum in checksums.items():
            self.files[name] = _read(source, name)
            if _checksum(self.files[name]) != checksum:
                raise ModelPackError(
                    f"The model pack was edited: {folder / name} fails its checksum."
                )

        self.networks = {name: OnnxNetwork(self.files[f"{name}.onnx"]) for name in NETWORKS}
        self.extractor = Extractor(self.networks, face_input, IrisInput())
        self.rule = DecisionRule(**json.loads(self.files["thresholds.json"]))
        pca = safetensors.numpy.load(self.files["pca.safetensors"])
        self._face_projection = Projection(pca["face_mean"], pca["face_basis"])
        self._iris_projection = Projection(pca["iris_mean"], pca["iris_basis"])

        self.shape = CodeShape(pca["face_basis"].shape[1], pca["iris_basis"].shape[1])
        self.centring = Centring(self.shape, {})
        self.surrogate_size = 64

    def latest(self) -> "ModelPack":
        """The best pack of this release for the galleries that use this one."""
        return self

    def check_can_replace(self, other: "ModelPack") -> None:
        """Raises ModelPackError unless this pack gives the same stored codes as the other."""
        for name in ("face_embedder.onnx", "iris_embedder.onnx", "pca.safetensors"):
            if self.files[name] != other.files[name]:
                raise ModelPackError(f"This pack has another {name} than the gallery's.")

    def encode(self, trait: str, source: ImageSource, name: str = "") -> Encoded:
        """Of "face" or "iris". Raises CaptureError if the image cannot be used."""
        encode = self.face_code if trait == "face" else self.iris_code
        return Encoded(encode(source, name or f"the {trait} image"), Quality(100, {}))

    def face_code(self, source: ImageSource, name: str = "the face image") -> np.ndarray:
        return self._face_projection(self.extractor.face_embedding(load_face(source, name)))

    def iris_code(self, source: ImageSource, name: str = "the iris image") -> np.ndarray:
        return self.texture_code(self.extractor.strip(load_eye(source, name)).texture())

    def texture_code(self, texture: np.ndarray) -> np.ndarray:
        return self._iris_projection(run_on(self.networks["iris_embedder"], texture))

    def copy_to(self, folder: Path) -> None:
        folder.mkdir()
        for name, content in self.files.items():
            write_new(folder / name, content)


def write_pack(folder: Path, files: Mapping[str, bytes], card: Mapping[str, Any]) -> None:
    checksums = {name: _checksum(content) for name, content in files.items()}
    for name in files:
        write_new(folder / name, files[name])
    write_new(
        folder / CARD,
        json.dumps({**card, "format": PACK_FORMAT, "sha256": checksums}, indent=2).encode(),
    )
