"""Enrols a day's captures, and lists who must be photographed again.

    python examples/enrolment_pipeline.py people.csv GALLERY KEY_FILE

The manifest is a CSV or .xlsx file: see docs/inputs.md. The gallery is made on the first run.
Running it again is safe, since people who are enrolled are left as they are.
"""

import argparse
import sys
from pathlib import Path

from veilface import CaptureError, Gallery, VeilfaceError
from veilface.manifest import people, read_manifest


def open_or_create(folder: Path, key_file: Path) -> Gallery:
    if folder.exists():
        return Gallery.open(folder, key_file=key_file)
    print(f"Making {folder}. Back up {key_file}: without it nobody can be matched.")
    return Gallery.create(folder, key_file=key_file)


def enrol_everyone(gallery: Gallery, manifest_file: Path) -> dict[str, str]:
    """Returns why each person was not enrolled."""
    manifest = read_manifest(manifest_file)
    left_out = {problem.subject: problem.message for problem in manifest.problems}
    enrolled = set(gallery.subjects())
    for subject, person in people(manifest.samples).items():
        if subject in left_out:
            continue
        if not person.faces or not person.irises:
            left_out[subject] = "a face and an eye are needed"
            continue
        # Eyes are by side, with None for a side that nobody wrote down.
        irises = person.irises[None] if list(person.irises) == [None] else person.irises
        try:
            if subject not in enrolled:
                gallery.enroll(subject, face=person.faces, iris=irises)
                print(f"{subject}: enrolled")
                continue
            one_eye = next(iter(person.irises.values()))
            if not gallery.verify(subject, face=person.faces, iris=one_eye):
                left_out[subject] = "someone else is enrolled under this id"
        except CaptureError as error:
            left_out[subject] = f"take {error.image} again ({error.cause})"
        except VeilfaceError as error:
            left_out[subject] = str(error)
    return left_out


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("gallery", type=Path)
    parser.add_argument("key_file", type=Path)
    arguments = parser.parse_args()

    with open_or_create(arguments.gallery, arguments.key_file) as gallery:
        left_out = enrol_everyone(gallery, arguments.manifest)
        for subject, reason in left_out.items():
            print(f"{subject}: {reason}")
        print(f"The gallery holds {len(gallery.subjects())} people.")
    return 2 if left_out else 0


if __name__ == "__main__":
    sys.exit(main())
