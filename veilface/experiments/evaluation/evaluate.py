"""`veilface evaluate`: the protocol's figures, score files and plots."""

import io
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from veilface.errors import ManifestError
from veilface.experiments.evaluation.metrics import Comparisons, Tally, ranks, with_intervals
from veilface.experiments.evaluation.protocol import (
    Probes,
    encode,
    enrol,
    pairs,
    subjects_of,
    trait_scores,
)
from veilface.experiments.reporting import plots
from veilface.fusion.decision import DecisionRule, Scores, ranking
from veilface.gallery.stores.surrogate.records import Record
from veilface.manifest import Sample
from veilface.packs.pack import DEFAULT_PACK, ModelPack
from veilface.plumbing.workers import LOCAL, Workers

FMRS = {"1%": 0.01, "0.1%": 0.001, "0.01%": 0.0001}
GROUPS = ("fused", "face", "iris", "default_rule", "identification", "failures", "protection")


def _as_jpeg(record: Record) -> Record:
    buffer = io.BytesIO()
    Image.open(io.BytesIO(record.surrogate)).save(buffer, "JPEG", quality=90)
    return replace(record, surrogate=buffer.getvalue())


def false_accepts(
    rule: DecisionRule, traits: Scores, faces: Probes, irises: Probes
) -> dict[str, Tally]:
    """For each kind of wrong attempt, counted by the subject claimed and the other subject involved."""
    count, (face, iris) = traits.face.shape[1], pairs(faces, irises)
    counts = {
        kind: np.zeros((2, count, count)) for kind in ("strangers", "wrong_iris", "wrong_face")
    }
    for claimed in range(count):
        face_scores, iris_scores = traits.face[:, claimed], traits.iris[:, claimed]
        own_faces = face_scores[faces.subjects == claimed]
        own_irises = iris_scores[irises.subjects == claimed]
        for kind, scores, others in [
            ("strangers", Scores(face_scores[face], iris_scores[iris]), faces.subjects[face]),
            ("wrong_iris", Scores(own_faces[:, None], iris_scores), irises.subjects),
            ("wrong_face", Scores(face_scores, own_irises[:, None]), faces.subjects),
        ]:
            tried = ~np.isnan(scores.fused) & (others != claimed)
            other = np.broadcast_to(others, tried.shape)[tried]
            counts[kind][0, claimed] = np.bincount(other, rule.accepts(scores)[tried], count)
            counts[kind][1, claimed] = np.bincount(other, minlength=count)
    return {f"false_accept_{kind}": Tally(*both) for kind, both in counts.items()}


def _identification(
    rule: DecisionRule, scores: Scores, subjects: np.ndarray, enrolled: int
) -> dict[str, Tally]:
    """For FPIR, each probe searches the gallery with its own subject left out."""
    is_own = subjects[:, None] == np.arange(scores.face.shape[1])
    accepted = rule.accepts(scores, searched=enrolled)
    is_named = (accepted & is_own).any(axis=1) & (ranks(ranking(scores, accepted), subjects) == 1)
    is_misnamed = (rule.accepts(scores, searched=enrolled - 1) & ~is_own).any(axis=1)
    return {
        "rank_1": Tally.of(ranks(scores.fused, subjects) == 1, subjects),
        "fnir": Tally.of(~is_named, subjects),
        "fpir": Tally.of(is_misnamed, subjects),
    }


def evaluate(
    samples: Sequence[Sample], out: Path, pack_folder: Path | None = None, workers: Workers = LOCAL
) -> dict[str, Any]:
    subjects, pack = subjects_of(samples), ModelPack(pack_folder or DEFAULT_PACK)
    (out / "scores").mkdir(parents=True, exist_ok=True)
    enrolment = enrol(subjects, pack_folder)
    failed = np.array([record is None for record in enrolment.records])
    if (~failed).sum() < 2:
        raise ManifestError(
            "Fewer than two subjects could be enrolled. Try `veilface inspect` on their images."
        )
    faces = encode([s.faces[1:] for s in subjects], pack.face_code, "Probe faces", workers)
    irises = encode([s.irises[1:] for s in subjects], pack.iris_code, "Probe irises", workers)
    (face, iris) = pairs(faces, irises)
    everyone = np.arange(len(subjects))
    protector = enrolment.protector
    probe_subjects = faces.subjects[face]

    def paired(traits: Scores) -> Scores:
        return Scores(traits.face[face], traits.iris[iris])

    def fused(references: np.ndarray) -> Comparisons:
        return Comparisons(
            paired(trait_scores(faces, irises, references)).fused, probe_subjects, everyone
        )

    stored = enrolment.codes(protector.read)
    traits = trait_scores(faces, irises, stored)
    scores, clear = paired(traits), enrolment.codes(protector.exact_code)
    systems = {
        "fused": fused(stored),
        "face": Comparisons(traits.face, faces.subjects, everyone),
        "iris": Comparisons(traits.iris, irises.subjects, everyone),
    }
    clear_system = fused(clear)
    jpeg_system = fused(enrolment.codes(lambda r: protector.read(_as_jpeg(r))))
    accepted = pack.rule.accepts(scores)[np.arange(len(face)), probe_subjects]
    tallies = {
        "default_rule": {
            "false_reject": Tally.of(~accepted, probe_subjects),
            **false_accepts(pack.rule, traits, faces, irises),
        },
        "identification": _identification(pack.rule, scores, probe_subjects, int((~failed).sum())),
        "failures": {
            "to_enrol": Tally.of(failed, everyone),
            "to_acquire_face": Tally.of(np.isnan(faces.codes[:, 0]), faces.subjects),
            "to_acquire_iris": Tally.of(np.isnan(irises.codes[:, 0]), irises.subjects),
        },
    }

    def measure(weights: np.ndarray) -> dict[str, float]:
        figures = {}
        for name, system in systems.items():
            curve = system.curve(weights)
            figures[f"{name}/eer"] = curve.eer()
            figures |= {
                f"{name}/tmr_at_fmr_{label}": curve.tmr_at(fmr) for label, fmr in FMRS.items()
            }
        figures |= {
            f"{group}/{name}": t.rate(weights)
            for group in tallies
            for name, t in tallies[group].items()
        }
        unprotected = clear_system.curve(weights).tmr_at(0.001)
        figures["protection/tmr_lost_stored"] = unprotected - figures["fused/tmr_at_fmr_0.1%"]
        figures["protection/tmr_lost_jpeg_90"] = unprotected - jpeg_system.curve(weights).tmr_at(
            0.001
        )
        figures["protection/reader_cosine"] = Tally(
            np.nansum(stored * clear, axis=1), ~failed
        ).rate(weights)
        return figures

    counts = {
        "subjects": len(subjects),
        "mated": len(face),
        "non_mated": len(systems["fused"].non_mated),
    }
    metrics: dict[str, Any] = {"counts": counts, "pack_digest": pack.digest}
    for label, figure in with_intervals(measure, [subject.person for subject in subjects]).items():
        group, name = label.split("/")
        metrics.setdefault(group, {})[name] = figure
    metrics["refused"] = enrolment.refusals + faces.refusals + irises.refusals
    (out / "metrics.json").write_text(json.dumps(metrics, indent=2))
    for name, system in systems.items():
        system.save(out / "scores" / f"{name}.txt")
    plots.det({name: system.curve() for name, system in systems.items()}).savefig(out / "det.png")
    places = {
        "fused": ranks(scores.fused, probe_subjects),
        "face": ranks(traits.face, faces.subjects),
        "iris": ranks(traits.iris, irises.subjects),
    }
    plots.cmc(places, len(subjects)).savefig(out / "cmc.png")
    return metrics
