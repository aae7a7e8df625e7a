"""Asks how far probes can be compressed before people stop matching.

    python examples/compression_study.py people.csv scores.csv

Each subject's first face and eye are enrolled in a temporary gallery. The second of each is saved
as JPEG at several qualities, and verified against its owner and against the next subject. Every
score goes to the CSV file, with subjects numbered as they were enrolled, and a summary is printed.
"""

import argparse
import csv
import io
import tempfile
from collections import Counter
from pathlib import Path

from PIL import Image, ImageOps

from veilface import CaptureError, Gallery
from veilface.manifest import people, read_manifest

JPEG_QUALITIES = (90, 30, 10)


def compressed(path: Path, quality: int) -> bytes:
    file = io.BytesIO()
    with Image.open(path) as image:
        ImageOps.exif_transpose(image).convert("RGB").save(file, "JPEG", quality=quality)
    return file.getvalue()


def enrol(gallery: Gallery, manifest: Path) -> dict[str, tuple[Path, Path]]:
    """Returns the face and the eye with which to probe each subject who was enrolled."""
    probes = {}
    for subject, person in people(read_manifest(manifest).checked()).items():
        eyes = next(iter(person.irises.values()), [])
        if len(person.faces) < 2 or len(eyes) < 2:
            print(f"Left out {subject}: two faces and two images of one eye are needed")
            continue
        try:
            gallery.enroll(subject, face=person.faces[0], iris=eyes[0], allow_duplicate=True)
        except CaptureError as error:
            print(f"Left out {subject}: {error}")
            continue
        probes[subject] = (person.faces[1], eyes[1])
    return probes


def trials(gallery: Gallery, probes: dict[str, tuple[Path, Path]], quality: int) -> list[dict]:
    subjects = list(probes)
    rows = []
    for own, subject in enumerate(subjects):
        face, iris = (compressed(path, quality) for path in probes[subject])
        following = (own + 1) % len(subjects)
        for reference in (own, following):
            row = {"quality": quality, "probe": own, "reference": reference}
            try:
                result = gallery.verify(subjects[reference], face=face, iris=iris)
            except CaptureError:  # a refusal is counted, and is never a score
                row.update(outcome="refused", score="")
            else:
                row.update(outcome="match" if result.match else "no match", score=result.score)
            rows.append(row)
    return rows


def summary(rows: list[dict]) -> str:
    mated = Counter(row["outcome"] for row in rows if row["probe"] == row["reference"])
    non_mated = Counter(row["outcome"] for row in rows if row["probe"] != row["reference"])
    return (
        f"{mated['match']} of {mated.total()} match, {mated['refused']} refused, "
        f"{non_mated['match']} false matches"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("scores", type=Path)
    arguments = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as folder,
        Gallery.create(Path(folder, "gallery"), key_file=Path(folder, "key")) as gallery,
        arguments.scores.open("w", encoding="utf-8", newline="") as file,
    ):
        probes = enrol(gallery, arguments.manifest)
        if len(probes) < 2:
            parser.error("the study needs at least two subjects")
        scores = csv.DictWriter(file, ["quality", "probe", "reference", "outcome", "score"])
        scores.writeheader()
        for quality in JPEG_QUALITIES:
            rows = trials(gallery, probes, quality)
            scores.writerows(rows)
            print(f"Quality {quality}: {summary(rows)}")


if __name__ == "__main__":
    main()
