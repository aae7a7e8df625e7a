"""The gallery: enrol, verify and identify through stored surrogates."""

from veilface.gallery.api import Candidate, Gallery, Identification, Verification

__all__ = ["Candidate", "Gallery", "Identification", "Verification"]
