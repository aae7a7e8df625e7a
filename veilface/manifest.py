"""Lists of samples: who, which trait, which file."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Trait = Literal["face", "left_iris", "right_iris"]


@dataclass(frozen=True)
class Sample:
    subject: str
    trait: Trait
    path: Path


def read_manifest(path: Path) -> list[Sample]:
    with path.open() as file:
        return [Sample(r["subject"], r["trait"], path.parent / r["path"]) for r in csv.DictReader(file)]
