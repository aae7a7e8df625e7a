"""Lists of samples (who, which trait, which file), from a CSV file or from one folder per person."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from veilface.errors import ManifestError

COLUMNS = ("subject", "trait", "path")
EYE_OF_TRAIT = {"left_iris": "left", "right_iris": "right", "iris": None}
TRAITS = ("face", *EYE_OF_TRAIT)
IMAGE_SUFFIXES = {f".{end}" for end in "jpg jpeg png bmp tif tiff pgm ppm gif webp jp2 j2k".split()}  # noqa: SIM905


@dataclass(frozen=True)
class Sample:
    subject: str
    trait: str
    path: Path


@dataclass(frozen=True)
class Problem:
    subject: str
    message: str


@dataclass
class Person:
    faces: list[Path] = field(default_factory=list)
    irises: dict[str | None, list[Path]] = field(default_factory=dict)  # by eye; None if the side is unknown


@dataclass
class Manifest:
    samples: list[Sample] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def checked(self) -> list[Sample]:
        """The samples, for work that would be wrong with a row left out."""
        missing = [f"{sample.path}: no such file" for sample in self.samples if not sample.path.is_file()]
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
        paths = person.faces if sample.trait == "face" else person.irises.setdefault(EYE_OF_TRAIT[sample.trait], [])
        paths.append(sample.path)
    return dict(found)


def read_manifest(path: Path) -> Manifest:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
        manifest = _parse(lines, path)
    except UnicodeDecodeError:
        raise ManifestError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise ManifestError(f"{path}: {error.strerror}") from None
    except csv.Error as error:
        raise ManifestError(f"{path} is not valid CSV: {error}") from None
    if not manifest.samples and not manifest.problems:
        raise ManifestError(f"{path} lists no samples.")
    return manifest


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _find_header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    """The header's line number, separator and names. Titles may stand above it."""
    for number, line in enumerate(lines[:100], start=1):
        for separator in ",;\t|":
            names = _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            if all(column in names for column in COLUMNS):
                if repeated := [column for column in COLUMNS if names.count(column) > 1]:
                    raise ManifestError(f"{path}, line {number}: the column {repeated[0]!r} appears twice.")
                return number, separator, names
    raise ManifestError(f"{path} has no header row with the columns subject, trait and path.")


def _parse(lines: list[str], path: Path) -> Manifest:
    header_line, separator, names = _find_header(lines, path)
    rows, manifest = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True), Manifest()
    next_line = header_line + 1
    for cells in rows:
        line, next_line = next_line, header_line + rows.line_num + 1
        if not any(_names(cells)) or _names(cells) == names:
            continue
        row = dict(zip(names, cells, strict=False))
        subject, trait, file = (row.get(column, "").strip() for column in COLUMNS)
        subject, trait = normal_id(subject), re.sub(r"[ \xa0-]+", "_", trait.lower())
        if re.search("[\r\n]", subject + trait + file):
            raise ManifestError(f"{path}, line {line}: a cell holds a line break, or a quote is left open.")
        if not (subject and trait and file):
            fault = "a row needs a subject, a trait and a path"
        elif trait not in TRAITS:
            fault = f"the trait {trait!r} is not one of {', '.join(TRAITS)}"
        elif any(_names(cells[len(names) :])):
            fault = f"the row has more cells than the header; quote a value that holds {separator!r}"
        else:
            manifest.samples.append(Sample(subject, trait, path.parent / file.replace("\\", "/")))
            continue
        manifest.problems.append(Problem(subject, f"{path}, line {line}: {fault}"))
    return manifest


def images_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise ManifestError(f"{folder} is not a folder.")
    files = (path for path in folder.rglob("*") if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(path for path in files if not any(p.startswith(".") for p in path.relative_to(folder).parts))


def _iris_trait(path_in_person: Path) -> str:
    """The side, from a word in the path such as `L/`, `01_R` or `left`."""
    words = set(re.findall("[a-z]+", str(path_in_person.with_suffix("")).lower()))
    left, right = bool(words & {"l", "left"}), bool(words & {"r", "right"})
    return "iris" if left == right else "left_iris" if left else "right_iris"


def read_folders(faces: Path, irises: Path) -> Manifest:
    """Each holds one folder per person, named by subject id."""
    manifest = Manifest()
    for root, is_face in [(faces, True), (irises, False)]:
        for path in images_in(root):
            subject, *rest = path.relative_to(root).parts
            if rest:
                trait = "face" if is_face else _iris_trait(Path(*rest))
                manifest.samples.append(Sample(normal_id(subject), trait, path))
            else:
                manifest.problems.append(Problem("", f"{path} is not inside a person's folder"))
    if not manifest.samples:
        raise ManifestError(f"{faces} and {irises} hold no folders of images.")
    return manifest
