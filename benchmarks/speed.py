"""Times the verbs through Python, the command line and HTTP, beside dlib plus open-iris.

Run it on an idle machine.
"""

import os
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
from common import enrollable, milliseconds, pack_and_subjects, row
from interfaces import Client, command, service, upload
from PIL import Image

from veilface import Gallery
from veilface.experiments.datasets import Subject
from veilface.experiments.matchers.iriscode import OpenIris
from veilface.face.dlib_faces import DlibFaces
from veilface.iris.segment import segment
from veilface.packs.pack import ModelPack
from veilface.plumbing.images import load_eye, load_face

SIZES = (200, 2000)


def peer_milliseconds(subjects: list[Subject]) -> float:
    """open-iris is handed its boundaries, so its segmentation is not counted."""
    segmenter, faces = ModelPack().networks["iris_segmenter"], DlibFaces()
    open_iris = OpenIris(
        Path(os.environ.get("VEILFACE_OPEN_IRIS", ".venv-open-iris")).absolute(), segmenter
    )
    open_iris.version()
    reference = open_iris.template(subjects[0].irises[0])
    photos = cycle(subject.faces[1] for subject in subjects)
    eyes = cycle(
        [(s.irises[1], segment(segmenter, load_eye(s.irises[1]).pixels)) for s in subjects[:20]]
    )

    def iris() -> None:
        path, found = next(eyes)
        open_iris.similarities(open_iris.encode(load_eye(path).pixels, found), [reference])

    times = (
        milliseconds(lambda: faces.embed(load_face(next(photos)).pixels), 20),
        milliseconds(iris, 20),
    )
    row(
        "dlib: detect, embed; open-iris: normalise, encode, match",
        "{:.1f} + {:.1f} ms".format(*times),
    )
    return sum(times)


def phone_photo(face: Path, file: Path) -> Path:
    photo = np.full((4000, 3000, 3), 110, np.float32)
    photo[500:3500] = Image.open(face).convert("RGB").resize((3000, 3000), Image.Resampling.BICUBIC)
    grain = np.random.default_rng(0).normal(0, 2.5, (4000, 3000, 1))
    Image.fromarray((photo + grain).clip(0, 255).astype(np.uint8)).save(file, quality=92)
    return file


def time_gallery(
    scratch: Path, size: int, subjects: list[Subject], peer: float, large: Path
) -> None:
    folder = scratch / f"{size}"
    key_file = scratch / f"{size}.key"
    manifest = scratch / "people.csv"
    people = [
        (f"s{n}", s.faces[0].resolve(), s.irises[0].resolve())
        for n, s in zip(range(size), cycle(subjects))
    ]
    manifest.write_text(
        "subject,trait,path\n" + "".join(f'{n},face,"{f}"\n{n},iris,"{i}"\n' for n, f, i in people)
    )
    print(f"A gallery of {size}")
    with Gallery.create(folder, key_file) as gallery, service(folder, key_file) as (address, token):
        # The people repeat, so no enrolment here searches. scale.py times that.
        options = "--manifest", manifest, "--allow-duplicate", "--key-file", key_file
        seconds, memory = command("enroll", folder, *options)
        row(
            "  veilface enroll --manifest, with its start",
            f"{size / seconds:.1f} people a second, {memory:.0f} MB",
        )
        client, (name, face, iris) = Client(address, token), people[0]
        # The enrolled images, so that no failed attempt locks a subject out.
        probes, uploads = cycle(people[:100]), cycle([upload(*person) for person in people[:100]])

        def verify() -> None:
            name, face, iris = next(probes)
            assert gallery.verify(name, face=face, iris=iris)

        def enroll() -> None:
            gallery.enroll(name, face=face, iris=iris, replace=True, allow_duplicate=True)

        large_upload, small = upload(name, large, iris), milliseconds(verify, 100)
        row("  verify", f"{small:.1f} ms, {peer / small:.1f} times as fast as the peers")
        over_http = milliseconds(lambda: client.post("verify", next(uploads)), 100)
        row("  POST /verify", f"{over_http:.1f} ms, {peer / over_http:.1f} times as fast")
        for label, work, usual in [
            ("verify", lambda: gallery.verify(name, face=large, iris=iris), small),
            ("POST /verify", lambda: client.post("verify", large_upload), over_http),
        ]:
            taken = milliseconds(work, 10)
            row(
                f"  {label}, 12 megapixels in {large.stat().st_size / 1e6:.1f} MB",
                f"{taken:.1f} ms, {taken / usual:.1f} times the small one",
            )
        for label, work, repeats in [
            ("identify, first call", lambda: gallery.identify(face=face, iris=iris), 1),
            ("identify", lambda: gallery.identify(face=face, iris=iris), 20),
            ("POST /identify", lambda: client.post("identify", next(uploads)), 20),
            ("enroll", enroll, 20),
            ("renew", lambda: gallery.renew(name), 20),
            ("export", lambda: gallery.export(scratch / f"{size}-export"), 1),
            ("rotate_key", gallery.rotate_key, 1),
        ]:
            row(f"  {label}", f"{milliseconds(work, repeats):.1f} ms")
    runs = [
        command("verify", folder, name, "--face", face, "--iris", iris, "--key-file", key_file)
        for _ in range(3)
    ]
    row("  veilface verify, cold", "{:.2f} s, {:.0f} MB".format(*np.median(runs, axis=0)))


if __name__ == "__main__":
    _, subjects = pack_and_subjects(__doc__)
    subjects = enrollable(subjects)
    row("veilface --help", f"{np.median([command('--help')[0] for _ in range(5)]):.2f} s")
    peer = peer_milliseconds(subjects)
    with tempfile.TemporaryDirectory() as scratch:
        large = phone_photo(subjects[0].faces[0], Path(scratch, "phone.jpg"))
        for size in SIZES:
            time_gallery(Path(scratch), size, subjects, peer, large)
