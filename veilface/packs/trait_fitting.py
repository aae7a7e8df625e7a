"""Fits one trait's projection and centring, and gathers the scores that its thresholds need."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from veilface.errors import ManifestError
from veilface.fusion.calibration import highest_thresholds, non_mated_histograms
from veilface.fusion.centring import LocalCentring
from veilface.fusion.code import Projection
from veilface.fusion.fitting import extended, fit_centring, fit_projection, whitening_for
from veilface.packs.extractor import Extractor
from veilface.packs.margins import fit_margins
from veilface.packs.survey import Survey, spoil
from veilface.plumbing.quality import LEAST_TO_PROBE
from veilface.training.data import Shot, balanced_weights, mates, members

LEAST_PEOPLE = 10  # on each side of the split
LEAST_IN_GROUP = 50  # people; a smaller group counts only among everyone
SAME_PERSON = 0.8  # above the highest score among a million pairs of known strangers in LFW
# It lies over everyone's photos, so a gallery learns it. A margin would cost good photos dearly.
FAULT_OF_THE_CAMERA = "pattern"
POOR_SHARE = 0.25  # of the weight in a centring, for codes of poor captures


@dataclass(frozen=True)
class Start:
    """What a trait keeps from the base pack. The rest is fitted."""

    length: int
    projection: Projection | None = None
    centring: LocalCentring | None = None


@dataclass(frozen=True)
class Fitted:
    projection: Projection
    centring: LocalCentring
    histograms: list[np.ndarray]  # of non-mated scores: among everyone, and within each group
    margins: np.ndarray
    mated_scores: np.ndarray
    summary: dict[str, float]


def _require(survey: Survey, least_images: int, what: str) -> None:
    people = {shot.person for shot in survey.shots}
    if len(people) < LEAST_PEOPLE or len(survey.shots) < least_images:
        raise ManifestError(
            f"Too few {what}: {len(survey.shots)} usable images of {len(people)} people, where "
            f"{least_images} of {LEAST_PEOPLE} are needed. Up to half of the people are set aside "
            "for the thresholds."
        )


def _numbered(shots: Sequence[Shot]) -> np.ndarray:
    return np.unique([shot.person for shot in shots], return_inverse=True)[1]


def _seen_before(shots: Sequence[Shot], codes: np.ndarray) -> np.ndarray:
    """Which photos with no identity show, to all appearances, the person of an earlier one."""
    unlisted = np.flatnonzero([shot.identity == str(shot.path) for shot in shots])
    is_repeat = np.zeros(len(shots), bool)
    for count, place in enumerate(unlisted):
        is_repeat[place] = (codes[unlisted[:count]] @ codes[place] >= SAME_PERSON).any()
    return is_repeat


@dataclass(frozen=True)
class TraitFitting:
    extractor: Extractor
    trait: str
    rng: np.random.Generator
    refining_steps: int
    least_reference: int  # the quality of the poorest reference that a gallery may hold

    def fit(self, training: Sequence[Shot], held_out: Sequence[Shot], start: Start) -> Fitted:
        seen = self._survey(training, start.length + 1, "images for fitting")
        aside = self._survey(held_out, LEAST_PEOPLE, "images for thresholds")
        weights = balanced_weights(seen.shots)
        projection = start.projection or fit_projection(seen.embeddings, weights, start.length)
        if start.centring:
            codes = projection(seen.embeddings)
            own = fit_centring(codes, weights, _numbered(seen.shots), whitening=0, rng=self.rng)
            centring = extended(start.centring, own)
        else:
            centring = self._new_centring(seen, projection)

        def to_codes(embeddings: np.ndarray) -> np.ndarray:
            return centring(projection(embeddings))

        codes = to_codes(aside.embeddings)
        poor = spoil(self.extractor, self.trait, aside, self.rng)
        # Mated irises score far above any margin. For faces, margins cost false rejects.
        is_face = self.trait == "face"
        if is_face:
            poor = [series for series in poor if series.kind != FAULT_OF_THE_CAMERA]
        histograms = self._histograms(aside.shots, codes)
        thresholds = highest_thresholds(histograms, start.length)
        margins = fit_margins(poor, codes, to_codes, self.least_reference, thresholds, is_face)
        mated = [codes[others] @ codes[first] for first, *others in mates(aside.shots)]
        summary: dict[str, float] = {
            "people_for_pca": len({shot.person for shot in seen.shots}),
            "people_for_thresholds": len({shot.person for shot in aside.shots}),
            "images_refused": seen.refused + aside.refused,
            "centres": len(centring.centres),
        }
        mated_scores = np.concatenate([[], *mated])
        return Fitted(projection, centring, histograms, margins, mated_scores, summary)

    def _survey(self, shots: Sequence[Shot], least_images: int, purpose: str) -> Survey:
        what = f"{self.trait} {purpose}"
        survey = Survey.of(self.extractor, self.trait, shots, what)
        _require(survey, least_images, what)
        return survey

    def _new_centring(self, seen: Survey, projection: Projection) -> LocalCentring:
        """On the training people's codes, and on those of their captures with faults."""
        embeddings, sources = [seen.embeddings], [np.arange(len(seen.shots))]
        cohorts = []
        count = len(seen.shots)
        for series in spoil(self.extractor, self.trait, seen, self.rng):
            for poor, qualities in zip(series.embeddings, series.qualities, strict=True):
                is_kept = qualities >= min(self.least_reference, LEAST_TO_PROBE)
                if is_kept.sum() >= 5:
                    embeddings.append(poor[is_kept])
                    sources.append(series.places[is_kept])
                    cohorts.append(count + np.arange(is_kept.sum()))
                    count += is_kept.sum()

        codes = projection(np.concatenate(embeddings))
        people = _numbered(seen.shots)[np.concatenate(sources)]
        clean = balanced_weights(seen.shots)
        poor_count = count - len(clean)
        poor_weight = POOR_SHARE / max(poor_count, 1)
        weights = np.r_[(1 - POOR_SHARE) * clean / clean.sum(), np.full(poor_count, poor_weight)]
        whitening = whitening_for(seen.embeddings, codes.shape[1])
        centring = fit_centring(codes, weights, people, whitening, self.rng)
        same_person = mates(seen.shots)
        groups = [group for group in members(seen.shots).values() if len(group) >= LEAST_IN_GROUP]
        if not (self.refining_steps and same_person and groups and cohorts):
            return centring
        from veilface.fusion.refinement import refine

        examples = codes, weights, people, same_person, groups, cohorts
        return refine(centring, *examples, self.refining_steps, self.rng)

    def _histograms(self, shots: Sequence[Shot], codes: np.ndarray) -> list[np.ndarray]:
        histograms = list[np.ndarray]()
        is_first = ~_seen_before(shots, codes)
        shots, codes = list(compress(shots, is_first)), codes[is_first]
        for places in [np.arange(len(shots)), *members(shots).values()]:
            people = [shots[place].person for place in places]
            is_everyone = not histograms
            if is_everyone or (len(set(people)) >= LEAST_IN_GROUP and len(places) < len(shots)):
                identities = [shots[place].identity for place in places]
                histograms.append(non_mated_histograms(codes[places], identities, people, self.rng))
        return histograms
