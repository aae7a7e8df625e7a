"""Subjects who do not exist: generated portraits with rendered eyes.

The portraits are from David Beniaguev's SFHQ, under the MIT licence. Subjects are numbered from 0
to `len(PORTRAITS) - 1`, and the same arguments always give the same picture.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from veilface.iris.render import iris_texture, render_eye

PORTRAITS = sorted((Path(__file__).parent / "portraits").glob("*.jpg"))


def face(subject: int, capture: int = 0) -> Image.Image:
    """Each subject has one portrait, so captures differ only in tilt, framing and light."""
    rng = np.random.default_rng([subject, capture])
    degrees = rng.uniform(-7, 7)
    shift = tuple(rng.uniform(-6, 6, 2))
    brightness = rng.uniform(0.85, 1.1)
    with Image.open(PORTRAITS[subject]) as portrait:
        turned = portrait.rotate(degrees, Image.Resampling.BICUBIC, translate=shift)
    return ImageEnhance.Brightness(turned).enhance(brightness)


def eye(subject: int, capture: int = 0, side: str = "left") -> Image.Image:
    """The subject's iris, with new lids, light, pupil size and position for each capture."""
    identity = [subject, side == "right"]
    texture = iris_texture(np.random.default_rng(identity))
    rng = np.random.default_rng([*identity, capture + 1])
    x, y = rng.uniform((260, 210), (380, 270))
    radius = rng.uniform(100, 125)
    rendered = render_eye(texture, rng, centre=(x, y), radius=radius)
    return Image.fromarray(rendered.pixels)
