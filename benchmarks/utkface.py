"""The UTKFace photos that nothing was trained or calibrated on, by their published groups."""

from pathlib import Path

import numpy as np
import torch
from common import DATA

from veilface.face.align import CHIP_SIZE
from veilface.face.recipes.teacher import Teacher
from veilface.manifest import images_in
from veilface.packs.extractor import Attempt
from veilface.packs.pack import ModelPack
from veilface.plumbing.workers import LOCAL
from veilface.training.data import TrainingData

# UTKFace has no identities, and shows some people twice. dlib's usual threshold is 0.6.
SAME_PERSON_DISTANCE = 0.33

UTKFACE = TrainingData([], images_in(DATA / "utkface"), images_in(DATA / "utkface-more"))


def dlib_embeddings(pack: ModelPack, paths: list[Path]) -> np.ndarray:
    """Zeros where no face is found."""
    teacher = Teacher()
    portrait = Attempt(lambda path: pack.extractor.portrait(path, CHIP_SIZE))
    embeddings = np.zeros((len(paths), 128), np.float32)
    for number, chip in enumerate(LOCAL.map(portrait, paths)):
        if isinstance(chip, np.ndarray):
            embeddings[number] = teacher(torch.tensor(chip).permute(2, 0, 1)[None].float())[0]
    return embeddings


def seem_strangers(embeddings: np.ndarray) -> np.ndarray:
    """For each pair of photos, by dlib's distance, so model-labelled."""
    vectors = torch.tensor(embeddings)
    return (torch.cdist(vectors, vectors) > SAME_PERSON_DISTANCE).numpy()
