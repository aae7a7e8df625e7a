"""Times the verbs through Python and the command line. Run it on an idle machine."""

import io
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from veilface import Gallery, synthetic

SIZES = (100, 1000)


def show(name: str, work: Callable[[], object], repeats: int = 20) -> None:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    print(f"{name:<52}{1000 * statistics.median(times):9.1f} ms", flush=True)


def command(*arguments: object) -> Callable[[], object]:
    line = [sys.executable, "-m", "veilface", *map(str, arguments)]
    return lambda: subprocess.run(line, check=True, capture_output=True)


def time_gallery(scratch: Path, size: int, face: Path, iris: Path, large_face: bytes) -> None:
    folder, key_file, manifest = scratch / f"{size}", scratch / f"{size}.key", scratch / "people.csv"
    rows = (f"s{n},face,{face.name}\ns{n},iris,{iris.name}\n" for n in range(size))
    manifest.write_text("subject,trait,path\n" + "".join(rows))
    print(f"A gallery of {size}")
    with Gallery.create(folder, key_file) as gallery:
        show(
            "  veilface enroll --manifest", command("enroll", folder, "--manifest", manifest, "--key-file", key_file), 1
        )
        show("  enroll", lambda: gallery.enroll("s0", face=face, iris=iris, replace=True))
        show("  verify", lambda: gallery.verify("s0", face=face, iris=iris))
        show("  verify, 12-megapixel face", lambda: gallery.verify("s0", face=large_face, iris=iris))
        show("  identify, first call", lambda: gallery.identify(face=face, iris=iris), 1)
        show("  identify", lambda: gallery.identify(face=face, iris=iris))
        show("  renew", lambda: gallery.renew("s0"))
        show("  export", lambda: gallery.export(scratch / f"{size}-export"), 1)
        show("  rotate_key", gallery.rotate_key, 1)
    show(
        "  veilface verify", command("verify", folder, "s0", "--face", face, "--iris", iris, "--key-file", key_file), 3
    )


if __name__ == "__main__":
    show("veilface --help", command("--help"), 5)
    with tempfile.TemporaryDirectory() as scratch:
        face, iris, large = Path(scratch, "face.jpg"), Path(scratch, "eye.bmp"), io.BytesIO()
        synthetic.face(0).save(face)
        synthetic.eye(0).save(iris)
        photo = Image.merge("RGB", [Image.effect_noise((3000, 4000), 8)] * 3)
        photo.paste(synthetic.face(0).resize((2000, 2000)), (500, 800))
        photo.save(large, "JPEG", quality=90)
        for size in SIZES:
            time_gallery(Path(scratch), size, face, iris, large.getvalue())
