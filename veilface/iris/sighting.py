"""The iris of an eye image, upright and as seen from the front, and how good it is."""

from dataclasses import dataclass, field

import numpy as np

from veilface.errors import CaptureError
from veilface.iris.pose import FRAME_RADII, QUARTER, Pose, degrees_off_axis, transformed
from veilface.iris.quality import inspected_view, iris_quality
from veilface.iris.segment import Segmentation, segment
from veilface.iris.unwrap import IrisInput, Strip, unwrap
from veilface.plumbing.images import Capture
from veilface.plumbing.network import Network, run_on
from veilface.plumbing.quality import INSPECTED_PARTS, Quality

MOST_CORRECTIONS = 2
NO_IRIS = "no iris found: the eye is closed or absent"


@dataclass(frozen=True)
class IrisSighting:
    eye: np.ndarray = field(repr=False)  # the picture that `boundaries` refer to
    boundaries: Segmentation = field(repr=False)
    strip: Strip = field(repr=False)
    quality: Quality


def _first_look(segmenter: Network, capture: Capture) -> tuple[np.ndarray, Segmentation]:
    """The other quarter turns are searched only if no iris is found."""
    for turns in (0, 2, 1, 3):
        eye = np.ascontiguousarray(np.rot90(capture.pixels, turns))
        if found := segment(segmenter, eye):
            return eye, found
    raise CaptureError(capture.name, NO_IRIS)


def sight_iris(
    segmenter: Network, inspector: Network, wanted: IrisInput, capture: Capture
) -> IrisSighting:
    original, first = _first_look(segmenter, capture)
    eye, found = original, first
    correction = np.eye(2)
    for attempt in range(MOST_CORRECTIONS + 1):
        estimates = run_on(inspector, inspected_view(eye, found.iris))
        pose = Pose.from_outputs(estimates[len(INSPECTED_PARTS) :])
        excess = pose.beyond_natural()
        if excess is None or attempt == MOST_CORRECTIONS:
            break
        further = np.linalg.inv(excess.matrix()) @ correction
        corrected = transformed(original, first.iris, further, int(FRAME_RADII * first.iris.radius))
        if not (again := segment(segmenter, corrected)):
            break
        eye, found, correction = corrected, again, further

    strip = unwrap(eye, found, wanted)
    off_axis = degrees_off_axis(pose.matrix() @ correction)
    quality = iris_quality(estimates, found.iris, strip, off_axis)
    if abs(pose.tilt) > QUARTER / 2 and not quality.advice:
        raise CaptureError(capture.name, "the eye seems upside down or sideways: turn it upright")
    return IrisSighting(eye, found, strip, quality)
