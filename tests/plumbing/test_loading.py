"""The pixels that files give, without any network."""

import contextlib
import io
import os
import random
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from conftest import capture
from PIL import Image, ImageOps
from sample_files import damaged, deep_colour, face_record, iris_record, odd_exif, saved

from veilface import CaptureError
from veilface.plumbing.images import eyes_in, load_eye, load_face


@pytest.fixture(scope="module")
def portrait():
    return capture(0)["face"]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_large_photo_gives_the_pixels_of_format_1(orientation):
    noise = np.random.default_rng(0).integers(256, size=(1101, 3211, 3), dtype=np.uint8)
    photo = Image.fromarray(noise)
    photo.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(photo)
    assert np.array_equal(load_face(photo).pixels, upright.reduce(3))
    assert np.array_equal(load_eye(photo).pixels, upright.convert("L").reduce(2))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_a_sideways_file_is_turned_once(portrait, format):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = portrait.transpose(Image.Transpose.ROTATE_90)
    pixels = load_face(saved(sideways, format, exif=exif.tobytes(), quality=95)).pixels
    assert np.abs(pixels - np.asarray(portrait, float)).mean() < 3


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm", ".jp2"])
@pytest.mark.parametrize("white", [1023, 4095, 16383, 65535])
def test_16_bit_colour_uses_the_range_in_use(portrait, suffix, white):
    small = portrait.resize((64, 64))
    pixels = load_face(deep_colour(small, suffix, white)).pixels
    lossy = suffix == ".jp2"
    assert np.abs(pixels - np.asarray(small, float)).mean() < (8 if lossy else 0.6)


def test_an_open_file_gives_the_same_image_twice(portrait, tmp_path):
    portrait.save(tmp_path / "face.png")
    with (tmp_path / "face.png").open("rb") as file:
        for _ in range(2):
            loaded = load_face(file)
            assert np.array_equal(loaded.pixels, portrait)
        assert loaded.name == str(tmp_path / "face.png")
    with pytest.raises(CaptureError, match="closed file"):
        load_face(file)
    with (tmp_path / "face.png").open() as text, pytest.raises(CaptureError, match="'rb'"):
        load_face(text)


def test_a_pipe_is_read_once_up_front():
    picture = Image.linear_gradient("L")
    reading, writing = os.pipe()
    os.write(writing, saved(picture, "PNG"))
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        eye = eyes_in(pipe)[None]
        with pytest.raises(CaptureError, match="read before"):
            load_eye(pipe)
    assert all(np.array_equal(load_eye(eye).pixels, picture) for _ in range(2))


def test_heic_without_its_extra_says_what_to_install(portrait, monkeypatch):
    photo = saved(portrait, "HEIF")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(CaptureError, match=r"pip install '\.\[heic\]'"):
        load_face(photo)


def test_colour_is_told_from_grey_and_from_a_tint(portrait):
    grey = capture(0)["iris"]
    tinted = np.asarray(grey)[..., None] * [1.2, 0.8, 1.3]
    tinted = Image.fromarray(tinted.clip(0, 255).astype(np.uint8))
    for image in (grey, grey.convert("RGB"), grey.convert("P"), tinted):
        assert not load_eye(saved(image, "PNG")).is_colour
    assert not load_eye(saved(tinted, "JPEG")).is_colour
    for image in (portrait, portrait.quantize(), np.asarray(portrait), saved(portrait, "JPEG")):
        assert load_eye(image).is_colour


def png_claiming(width, height):
    png = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    png[16:24] = struct.pack(">II", width, height)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    return bytes(png)


def blank_webp(width, height):
    """A lossless WebP of one colour has no data for its pixels, so any size is a valid file."""
    webp = bytearray(saved(Image.new("RGB", (8, 8)), "WEBP", lossless=True))
    webp[21:25] = struct.pack("<I", (width - 1) | (height - 1) << 14)
    return bytes(webp)


def tiff_with_a_vast_tile():
    tags = {256: 16, 257: 16, 258: 8, 259: 8, 262: 1, 322: 8192, 323: 8192, 324: 8, 325: 1}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)


def jpeg_2000_claiming(side, **options):
    stream = bytearray(saved(Image.new("RGB", (64, 64)), "JPEG2000", no_jp2=True, **options))
    stream[8:16] = struct.pack(">II", side, side)
    if "tile_size" not in options:
        stream[24:32] = stream[8:16]
    return bytes(stream)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (png_claiming(1, 79_000_000), "side of more than"),
        (png_claiming(79_000_000, 1), "side of more than"),
        (blank_webp(8900, 8900), "25 megapixels for WEBP"),
        (blank_webp(16384, 16384), "80 megapixels"),
        (tiff_with_a_vast_tile(), "megapixels for TIFF"),
        (jpeg_2000_claiming(8000), "megapixels for JPEG2000"),
        (jpeg_2000_claiming(3900, tile_size=(32, 32)), "too many tiles"),
        (jpeg_2000_claiming(3900, codeblock_size=(4, 4)), "too many tiles"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_absurd_shapes_are_refused_from_the_header(content, message):
    with pytest.raises(CaptureError, match=message):
        load_face(content)


def test_too_long_a_file_is_not_read(tmp_path):
    with (tmp_path / "film.jpg").open("wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(CaptureError, match="256 MiB"):
        load_face(tmp_path / "film.jpg")


UNDER_A_CAP = """
import resource, sys
from concurrent.futures import ThreadPoolExecutor
from veilface.plumbing.images import load_face

status = dict(line.split(":") for line in open("/proc/self/status"))
cap = int(status["VmData"].split()[0]) * 1024 + 700 * 2**20
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
with ThreadPoolExecutor(2) as pool:
    print([max(capture.pixels.shape) for capture in pool.map(load_face, sys.argv[1:])])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
def test_the_largest_accepted_files_load_together_under_a_cap_on_memory(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGBA", (10_000, 8000)).save(tmp_path / "a.png", exif=exif, compress_level=1)
    Image.new("RGB", (4000, 4000)).save(tmp_path / "b.jp2")
    (tmp_path / "c.webp").write_bytes(blank_webp(5000, 5000))
    command = [sys.executable, "-c", UNDER_A_CAP, *sorted(tmp_path.glob("?.*"))]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.stdout == "[1000, 1000, 1000]\n", finished.stderr


def seeds_for_fuzzing():
    small = capture(1)["face"].resize((40, 32))
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x011A: 72.0, 0x0110: "camera"})
    formats = ["JPEG", "PNG", "BMP", "TIFF", "PPM", "GIF", "WEBP", "JPEG2000", "AVIF", "HEIF"]
    seeds = {format: saved(small, format, exif=exif.tobytes()) for format in formats}
    png = saved(small.resize((4, 4)), "PNG")
    return seeds | {
        "odd exif": odd_exif(small),
        "deep": deep_colour(small, ".png", 4095),
        "face record": face_record(png, landmarks=2),
        "iris record": iris_record(("left", png), ("right", png)),
        "raw record": iris_record(("left", bytes(16)), raw_size=(4, 4)),
    }


SEEDS = seeds_for_fuzzing()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", SEEDS)
def test_a_damaged_file_gives_pixels_or_a_capture_error(kind):
    rng = random.Random(kind)
    for _ in range(int(os.environ.get("VEILFACE_FUZZ_ROUNDS", 100))):
        content = damaged(SEEDS[kind], rng)
        with contextlib.suppress(CaptureError):
            assert load_face(content).pixels.shape[2:] == (3,)
        with contextlib.suppress(CaptureError):
            for eye in eyes_in(io.BytesIO(content)).values():
                assert load_eye(eye).pixels.ndim == 2
