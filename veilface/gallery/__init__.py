"""The gallery: enrol, verify and identify through stored surrogates."""

from veilface.gallery.facade import Gallery
from veilface.gallery.results import Candidate, Identification, Verification

__all__ = ["Candidate", "Gallery", "Identification", "Verification"]
