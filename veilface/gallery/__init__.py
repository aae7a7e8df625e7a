"""The gallery: enrol, verify and identify through stored surrogates."""

from veilface.gallery.facade import Gallery
from veilface.gallery.results import Candidate, Identification, Verification
from veilface.packs.samples import Accepted, Assessment, Verdict
from veilface.plumbing.quality import Quality

__all__ = [
    "Accepted",
    "Assessment",
    "Candidate",
    "Gallery",
    "Identification",
    "Quality",
    "Verdict",
    "Verification",
]
