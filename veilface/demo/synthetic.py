"""Subjects who do not exist: generated portraits (SFHQ, David Beniaguev, MIT licence) with rendered eyes."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from veilface.iris.render import iris_texture, render_eye

PORTRAITS = sorted((Path(__file__).parent / "portraits").glob("*.jpg"))


def face(subject: int, capture: int = 0) -> Image.Image:
    """Each subject has one portrait, so captures differ only in tilt, framing and light."""
    rng = np.random.default_rng([subject, capture])
    with Image.open(PORTRAITS[subject]) as portrait:
        turned = portrait.rotate(
            rng.uniform(-7, 7), Image.Resampling.BICUBIC, translate=tuple(rng.uniform(-6, 6, 2))
        )
    return ImageEnhance.Brightness(turned).enhance(rng.uniform(0.85, 1.1))


def eye(subject: int, capture: int = 0, side: str = "left") -> Image.Image:
    """The subject's iris, with new lids, light, pupil size and position for each capture."""
    identity = [subject, side == "right"]
    rng = np.random.default_rng([*identity, capture + 1])
    x, y = rng.uniform((260, 210), (380, 270))
    rendered = render_eye(
        iris_texture(np.random.default_rng(identity)),
        rng,
        centre=(x, y),
        radius=rng.uniform(100, 125),
    )
    return Image.fromarray(rendered.pixels)
