"""`veilface demo`: the main verbs on synthetic subjects, in a gallery that is thrown away."""

import io
import tempfile
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from veilface.demo import synthetic
from veilface.gallery import Gallery
from veilface.plumbing.sheet import sheet

SUBJECTS = ("synthetic-1", "synthetic-2", "synthetic-3")
STRANGER = len(SUBJECTS)


def run_demo(picture_file: Path, say: Callable[[str], None]) -> bool:
    """True if every decision was the right one."""
    say("Every subject here is synthetic: a generated portrait and a rendered eye.")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Gallery.create(Path(scratch, "g"), Path(scratch, "key")) as gallery,
    ):

        def attempt(what: str, face: int, eye: int) -> bool:
            result = gallery.verify(
                SUBJECTS[0], face=synthetic.face(face, 1), iris=synthetic.eye(eye, 1)
            )
            scores = f"face {result.face_score:5.2f}, iris {result.iris_score:5.2f}"
            say(f"  {what:<34}{'match' if result else 'no match':<10}({scores})")
            return result.match

        def surrogate(subject: str) -> Image.Image:
            return Image.open(io.BytesIO(gallery.surrogate(subject)))

        rows = []
        for number, subject in enumerate(SUBJECTS):
            face, eye = synthetic.face(number), synthetic.eye(number)
            gallery.enroll(subject, face=face, iris=eye)
            rows.append(
                [(f"{subject}: face", face), ("eye", eye), ("stored surrogate", surrogate(subject))]
            )
        say(f"Enrolled {', '.join(SUBJECTS)}.\nVerifying as {SUBJECTS[0]}:")
        right = [
            attempt("own face and iris", 0, 0),
            not attempt("a stranger", STRANGER, STRANGER),
            not attempt("own face, a stranger's iris", 0, STRANGER),
        ]
        for subject, row in zip(SUBJECTS, rows, strict=True):
            gallery.renew(subject)
            row.append(("after renewal", surrogate(subject)))
        right.append(attempt("own face and iris, after renewal", 0, 0))
        named = gallery.identify(face=synthetic.face(1, 1), iris=synthetic.eye(1, 1)).subject
        say(f"Identifying new captures of {SUBJECTS[1]}: {named}")
    picture_file.parent.mkdir(parents=True, exist_ok=True)
    sheet("Synthetic subjects. The gallery keeps only the surrogate.", rows, (192, 192)).save(
        picture_file
    )
    say(f"Inputs beside their surrogates: {picture_file}")
    return all(right) and named == SUBJECTS[1]
