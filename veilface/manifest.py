"""Lists of samples (who, which trait, which file), from a CSV file or from one folder per person."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from veilface.errors import ManifestError
from veilface.plumbing.table import read_table

COLUMNS = ("subject", "trait", "path")
EYE_OF_TRAIT = {"left_iris": "left", "right_iris": "right", "iris": None}
TRAITS = ("face", *EYE_OF_TRAIT)
IMAGE_SUFFIXES = {f".{end}" for end in "jpg jpeg png bmp tif tiff pgm ppm gif webp jp2 j2k".split()}  # noqa: SIM905


@dataclass(frozen=True)
class Sample:
    subject: str
    trait: str
    path: Path
    group: str = ""


@dataclass(frozen=True)
class Problem:
    subject: str
    message: str


@dataclass
class Person:
    faces: list[Path] = field(default_factory=list)
    irises: dict[str | None, list[Path]] = field(
        default_factory=dict
    )  # by eye; None if the side is unknown


@dataclass
class Manifest:
    samples: list[Sample] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def checked(self) -> list[Sample]:
        """The samples, for work that would be wrong with a row left out."""
        missing = [
            f"{sample.path}: no such file" for sample in self.samples if not sample.path.is_file()
        ]
        if faults := [problem.message for problem in self.problems] + missing:
            raise ManifestError("\n".join([f"{len(faults)} rows cannot be used:", *faults[:20]]))
        return self.samples


def normal_id(subject: str) -> str:
    """One form for ids that look the same."""
    return unicodedata.normalize("NFC", subject).replace("\N{NO-BREAK SPACE}", " ").strip()


def people(samples: Iterable[Sample]) -> dict[str, Person]:
    found: dict[str, Person] = defaultdict(Person)
    for sample in dict.fromkeys(samples):
        person = found[sample.subject]
        paths = (
            person.faces
            if sample.trait == "face"
            else person.irises.setdefault(EYE_OF_TRAIT[sample.trait], [])
        )
        paths.append(sample.path)
    return dict(found)


def read_manifest(path: Path) -> Manifest:
    manifest = Manifest()
    for row in read_table(path, COLUMNS, optional=["group"]):
        subject, trait, file, group = row.values
        subject, trait, fault = (
            normal_id(subject),
            re.sub(r"[ \xa0-]+", "_", trait.lower()),
            row.fault,
        )
        if not (subject and trait and file):
            fault = "a row needs a subject, a trait and a path"
        elif trait not in TRAITS:
            fault = f"the trait {trait!r} is not one of {', '.join(TRAITS)}"
        if fault:
            manifest.problems.append(Problem(subject, f"{path}, line {row.line}: {fault}"))
        else:
            image = path.parent / file.replace("\\", "/")
            manifest.samples.append(Sample(subject, trait, image, group))
    if not manifest.samples and not manifest.problems:
        raise ManifestError(f"{path} lists no samples.")
    return manifest


def images_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise ManifestError(f"{folder} is not a folder.")
    files = (path for path in folder.rglob("*") if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(
        path for path in files if not any(p.startswith(".") for p in path.relative_to(folder).parts)
    )


def _iris_trait(path_in_person: Path) -> str:
    """The side, from a word in the path such as `L/`, `01_R` or `left`."""
    words = set(re.findall("[a-z]+", str(path_in_person.with_suffix("")).lower()))
    left, right = bool(words & {"l", "left"}), bool(words & {"r", "right"})
    return "iris" if left == right else "left_iris" if left else "right_iris"


def read_folders(faces: Path | None, irises: Path | None) -> Manifest:
    """Each holds one folder per person, named by subject id."""
    manifest = Manifest()
    for root, is_face in [(faces, True), (irises, False)]:
        if root is None:
            continue
        for path in images_in(root):
            subject, *rest = path.relative_to(root).parts
            if rest:
                trait = "face" if is_face else _iris_trait(Path(*rest))
                manifest.samples.append(Sample(normal_id(subject), trait, path))
            else:
                manifest.problems.append(Problem("", f"{path} is not inside a person's folder"))
    if not manifest.samples:
        raise ManifestError(
            f"No person's folder of images is in {' or '.join(str(f) for f in (faces, irises) if f)}."
        )
    return manifest
