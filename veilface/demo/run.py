"""`veilface demo`: the main verbs on synthetic subjects, in a gallery that is thrown away."""

import io
import tempfile
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from veilface.demo import synthetic
from veilface.gallery import Gallery
from veilface.plumbing.sheet import sheet

Say = Callable[[str], None]
Row = list[tuple[str, Image.Image]]

SUBJECTS = ("synthetic-1", "synthetic-2", "synthetic-3")
STRANGER = len(SUBJECTS)


def _surrogate(gallery: Gallery, subject: str) -> Image.Image:
    return Image.open(io.BytesIO(gallery.surrogate(subject)))


def _enroll(gallery: Gallery, number: int) -> Row:
    subject = SUBJECTS[number]
    face = synthetic.face(number)
    eye = synthetic.eye(number)
    gallery.enroll(subject, face=face, iris=eye)
    stored = _surrogate(gallery, subject)
    return [(f"{subject}: face", face), ("eye", eye), ("stored surrogate", stored)]


def _show_verbs(gallery: Gallery, say: Say) -> tuple[bool, list[Row]]:
    """Whether every decision was right, and each subject's pictures."""

    def attempt(what: str, face: int, eye: int) -> bool:
        probe_face = synthetic.face(face, 1)
        result = gallery.verify(SUBJECTS[0], face=probe_face, iris=synthetic.eye(eye, 1))
        scores = f"face {result.face_score:5.2f}, iris {result.iris_score:5.2f}"
        say(f"  {what:<34}{'match' if result else 'no match':<10}({scores})")
        return result.match

    rows = [_enroll(gallery, number) for number in range(len(SUBJECTS))]
    say(f"Enrolled {', '.join(SUBJECTS)}.\nVerifying as {SUBJECTS[0]}:")
    right = [
        attempt("own face and iris", 0, 0),
        not attempt("a stranger", STRANGER, STRANGER),
        not attempt("own face, a stranger's iris", 0, STRANGER),
    ]
    for subject, row in zip(SUBJECTS, rows, strict=True):
        gallery.renew(subject)
        row.append(("after renewal", _surrogate(gallery, subject)))
    right.append(attempt("own face and iris, after renewal", 0, 0))
    named = gallery.identify(face=synthetic.face(1, 1), iris=synthetic.eye(1, 1)).subject
    say(f"Identifying new captures of {SUBJECTS[1]}: {named}")
    return all(right) and named == SUBJECTS[1], rows


def run_demo(picture_file: Path, say: Say) -> bool:
    """True if every decision was the right one."""
    say("Every subject here is synthetic: a generated portrait and a rendered eye.")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Gallery.create(Path(scratch, "gallery"), Path(scratch, "key")) as gallery,
    ):
        is_right, rows = _show_verbs(gallery, say)
    picture = sheet("Synthetic subjects. The gallery keeps only the surrogate.", rows, (192, 192))
    picture_file.parent.mkdir(parents=True, exist_ok=True)
    picture.save(picture_file)
    say(f"Inputs beside their surrogates: {picture_file}")
    return is_right
