"""The thesis's features: an ImageNet ResNet-18, then whitened PCA or the first 50 numbers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from veilface.errors import ManifestError
from veilface.experiments.evaluation.cache import Cache, digest, is_usable, stacked
from veilface.packs.extractor import Extractor
from veilface.packs.pack import ModelPack
from veilface.plumbing import hub
from veilface.plumbing.images import load_eye
from veilface.plumbing.network import OnnxNetwork, run_on

HUB_ID = "timm/resnet18.tv_in1k"
WEIGHTS = "model.safetensors"
SIZE = 224
FEATURES = 512
KEPT = 50  # numbers of each trait: the thesis's choice, whatever the pack's


def _features(network: OnnxNetwork, extractor: Extractor, view: str, path: Path) -> np.ndarray:
    if view == "face":
        return run_on(network, extractor.portrait(path, SIZE))
    eye = load_eye(path)
    grey = eye.pixels
    if view == "unwrapped":
        strip = extractor.strip(eye)
        grey = np.where(strip.mask, strip.brightness, strip.brightness[strip.mask].mean())
    square = cv2.resize(grey, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    return run_on(network, np.dstack([square] * 3))


class ThesisFeatures:
    """Features of a view: "face", "whole eye" or "unwrapped".

    Raises:
        UnavailableError: There is no `weights_folder`, and the hub does not give the weights.
    """

    def __init__(self, weights_folder: Path | None, pack: ModelPack, cache: Cache) -> None:
        advice = "Download it, and pass its folder to --resnet."
        file = (weights_folder or hub.download(HUB_ID, WEIGHTS, advice)) / WEIGHTS

        def export() -> bytes:
            from veilface.experiments.thesis.imagenet import imagenet_onnx

            return imagenet_onnx(file, SIZE)

        self._pack = pack
        self._cache = cache
        self._key = digest("imagenet", cache.key_of(file))
        self._network = OnnxNetwork(cache.blob(self._key, export))

    def of(self, view: str, paths: Sequence[Path]) -> np.ndarray:
        """512 numbers for each image, or NaN where it is refused."""
        task = partial(_features, self._network, self._pack.extractor, view)
        kind = digest(self._key, self._pack.digest, view)
        return stacked(self._cache.map(kind, task, paths, f"ImageNet features: {view}"), FEATURES)

    def reduced(
        self, view: str, paths: Sequence[Path], training: Sequence[Path] | None
    ) -> np.ndarray:
        """50 numbers for each image: by PCA fitted on `training`, or without that the first 50."""
        features = self.of(view, paths)
        if training is None:
            return features[:, :KEPT]
        fitted = self._fitted_pca(view, training)
        components = (features - fitted[0]) @ fitted[1:].T
        # A row's place in the matrix can change its last bits, and so its picture's cache key.
        return components.round(4).astype(np.float32)

    def _fitted_pca(self, view: str, training: Sequence[Path]) -> np.ndarray:
        key = digest("pca", self._key, self._pack.digest, view, *map(self._cache.key_of, training))
        fitted = self._cache.blob(key, lambda: _pca(self.of(view, training), view).tobytes())
        return np.frombuffer(fitted, np.float64).reshape(-1, FEATURES)


def _pca(features: np.ndarray, view: str) -> np.ndarray:
    """The mean, then 50 axes scaled to give the unit variance that a generator expects."""
    features = features[is_usable(features)].astype(np.float64)
    if len(features) <= KEPT:
        raise ManifestError(
            f"PCA needs {KEPT + 1} usable training images ({view}), and has {len(features)}. "
            "See --train."
        )
    mean = features.mean(axis=0)
    _, spread, axes = np.linalg.svd(features - mean, full_matrices=False)
    whitened = axes * np.sqrt(len(features)) / spread.clip(1e-6)[:, None]
    return np.vstack([mean, whitened[:KEPT]])
