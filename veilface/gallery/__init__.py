"""The gallery: enrol, verify and identify through stored surrogates."""

from veilface.gallery.api import Gallery
from veilface.gallery.results import Candidate, Identification, Verification

__all__ = ["Candidate", "Gallery", "Identification", "Verification"]
