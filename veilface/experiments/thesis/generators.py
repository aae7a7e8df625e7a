"""The four generators: two as shipped, trained on generic faces, and each of them fine-tuned."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from veilface.experiments.evaluation.cache import Cache, digest
from veilface.experiments.matchers.pictures import Painter

WEIGHTS = Path(__file__).parent / "weights"
GENERATORS = ("stylegan", "tuned-stylegan", "dcgan", "tuned-dcgan")
PICTURE_SIZE = 64  # that the shipped generators draw


def painter(
    name: str, faces: Callable[[], np.ndarray], steps: int, seed: int, cache: Cache
) -> Painter:
    """One of GENERATORS. A tuned one is first trained for `steps` steps on `faces()`."""
    kind = name.removeprefix("tuned-")
    weights = WEIGHTS / f"plain_{kind}.safetensors"
    portraits = None if name == kind else faces()
    tuning = "" if portraits is None else digest(portraits.tobytes(), steps, seed)
    key = digest(name, cache.key_of(weights), tuning)
    checkpoints = cache.folder / key

    def make() -> bytes:
        from veilface.generators.recipes.plain import FINE_TUNING_PACE, PlainGan
        from veilface.training.loop import Run, pick_device

        gan = PlainGan(kind, weights)
        if portraits is not None:
            gan.fit(portraits, Run(checkpoints, seed, pick_device()), steps, FINE_TUNING_PACE)
        return gan.onnx()

    model = cache.blob(key, make)
    shutil.rmtree(checkpoints, ignore_errors=True)
    return Painter(model)
