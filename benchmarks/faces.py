"""The face half on other photos: ORL's tight grey crops, and UTKFace by its published groups."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from common import DATA, pack_and_subjects, show

from veilface.experiments.evaluation.metrics import Comparisons, Tally
from veilface.experiments.evaluation.protocol import Probes, encode
from veilface.manifest import images_in
from veilface.packs.pack import ModelPack
from veilface.training.data import is_held_out

SEXES = ("male", "female")
GROUPS = ("White", "Black", "Asian", "Indian", "Other")


def encode_faces(pack: ModelPack, paths: list[list[Path]]) -> Probes:
    return encode(paths, pack.face_code, "Faces")


def orl(pack: ModelPack) -> None:
    people = [images_in(folder) for folder in sorted((DATA / "orl").glob("s*/"))]
    references = encode_faces(pack, [p[:1] for p in people])
    probes = encode_faces(pack, [p[1:] for p in people])
    system = Comparisons(probes.codes @ references.codes.T, probes.subjects, references.subjects)
    print(f"ORL: {len(references.refusals + probes.refusals)} of {sum(map(len, people))} refused")
    show(
        lambda weights: {"ORL: TMR at FMR 1%": system.curve(weights).tmr_at(0.01)},
        range(len(people)),
    )


def utkface_group(name: str, codes: np.ndarray, threshold: np.ndarray) -> None:
    """UTKFace has no identities, so every pair counts as non-mated."""
    scores = codes @ codes.T
    tried = ~np.isnan(scores) & ~np.eye(len(codes), dtype=bool)
    tallies = {
        "refused": Tally(np.isnan(codes[:, 0]), np.ones(len(codes))),
        "FMR within the group at the face threshold": Tally((scores >= threshold) & tried, tried),
    }
    label = f"{name} ({len(codes)} photos)"
    show(
        lambda weights: {f"{label}: {what}": t.rate(weights) for what, t in tallies.items()},
        range(len(codes)),
    )


def utkface(pack: ModelPack) -> None:
    paths = list(filter(is_held_out, images_in(DATA / "utkface")))
    groups = defaultdict(list)
    for path, code in zip(paths, encode_faces(pack, [paths]).codes, strict=True):
        age, sex, group = map(int, path.name.split("_")[:3])
        for name in (
            "all",
            SEXES[sex],
            GROUPS[group],
            "under 35" if age < 35 else "35-59" if age < 60 else "60+",
        ):
            groups[name].append(code)
    for name in ("all", *SEXES, *GROUPS, "under 35", "35-59", "60+"):
        utkface_group(name, np.array(groups[name]), pack.rule.face_threshold())


if __name__ == "__main__":
    pack = ModelPack(pack_and_subjects(__doc__)[0])
    orl(pack)
    utkface(pack)
