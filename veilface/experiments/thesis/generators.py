"""The four generators: two as shipped, pre-trained on generic faces, and each fine-tuned on the study's faces."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from veilface.experiments.evaluation.cache import Cache, digest
from veilface.experiments.matchers.pictures import Painter

WEIGHTS = Path(__file__).parent / "weights"
GENERATORS = ("stylegan", "tuned-stylegan", "dcgan", "tuned-dcgan")


def painter(
    name: str, faces: Callable[[], np.ndarray], steps: int, seed: int, cache: Cache
) -> Painter:
    kind = name.removeprefix("tuned-")
    weights, portraits = WEIGHTS / f"plain_{kind}.safetensors", None if name == kind else faces()
    key = digest(
        name,
        cache.key_of(weights),
        "" if portraits is None else digest(portraits.tobytes(), steps, seed),
    )

    def make() -> bytes:
        from veilface.generators.recipes.plain import FINE_TUNING_PACE, PlainGan
        from veilface.training.loop import Run, pick_device

        gan = PlainGan(kind, weights)
        if portraits is not None:
            gan.fit(
                portraits, Run(cache.folder / key, seed, pick_device()), steps, FINE_TUNING_PACE
            )
        return gan.onnx()

    model = cache.blob(key, make)
    shutil.rmtree(cache.folder / key, ignore_errors=True)  # its checkpoint
    return Painter(model)
