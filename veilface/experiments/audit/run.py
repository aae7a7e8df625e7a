"""Runs every attack on every scheme."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from veilface.errors import VeilfaceError
from veilface.experiments.audit import report
from veilface.experiments.audit.attacks import guessing, inversion
from veilface.experiments.audit.attacks.attributes import Labelled, leakage
from veilface.experiments.audit.attacks.linkage import linkage
from veilface.experiments.audit.attacks.queries import queries
from veilface.experiments.audit.attacks.reconstruction import Reconstruction
from veilface.experiments.audit.people import People
from veilface.experiments.audit.schemes import surrogate as surrogate_schemes
from veilface.experiments.audit.schemes.fuzzy import FuzzyCommitment, FuzzyVault
from veilface.experiments.audit.schemes.hashing import BioHashing, IndexOfMax, WinnerTakesAll
from veilface.experiments.audit.schemes.learned import SecureTriplet
from veilface.experiments.audit.schemes.scheme import Scheme
from veilface.experiments.audit.target import Target, tuned
from veilface.experiments.datasets import DataSet
from veilface.experiments.evaluation.cache import Cache
from veilface.experiments.matchers.faces import dlib_matcher
from veilface.experiments.matchers.iriscode import IrisCodeMatcher
from veilface.experiments.reporting.page import versions
from veilface.packs.pack import DEFAULT_PACK, ModelPack
from veilface.plumbing.workers import LOCAL, Workers

MATED_PAIRS = 20_000


def built_in_schemes(pack: ModelPack) -> list[Scheme]:
    s = surrogate_schemes
    schemes: list[Scheme] = [
        s.Unprotected(),
        s.UnkeyedSurrogate(pack),
        s.OneKeySurrogate(pack),
        s.Default(pack),
        s.DefaultWithToken(pack),
    ]
    if find_spec("seal") and find_spec("msgspec"):
        from veilface.experiments.audit.schemes.encrypted import Encrypted

        schemes.append(Encrypted())
    return [
        *schemes,
        BioHashing(),
        IndexOfMax(),
        WinnerTakesAll(),
        FuzzyCommitment(),
        FuzzyVault(),
        SecureTriplet(),
    ]


def _attack(
    target: Target, people: People, images: Reconstruction, labelled: Labelled | None, pairs: int
) -> dict[str, Any]:
    scheme, public = target.scheme, people.public_codes
    with_key = inversion.keyed_inverse(target, public)
    trained = inversion.trained_inverse(target, public)
    inverses = {"gallery": with_key if scheme.keyless else trained, "key": with_key}
    threats: dict[str, Any] = {}
    for threat, invert in inverses.items():
        if threat == "key" and scheme.keyless:
            threats[threat] = threats["gallery"]
            continue
        guesses = invert(target.stored)
        by_count, pooled = inversion.with_more_templates(target, invert, guesses)
        threats[threat] = target.judge(guesses) | {
            "renewals": target.judge(pooled),
            "named_by_templates": by_count,
        }
        threats[threat]["images"] = images.attack(target, guesses)
    return {
        "settings": scheme.settings(),
        "keyless": scheme.keyless,
        "accuracy": target.accuracy(),
        "cost": target.cost(),
        **threats,
        "trained_inverse": target.judge(trained(target.stored)),
        "known_people": target.judge(inversion.from_known_people(target, public)),
        "linkage": linkage(target, people.tuning, pairs),
        "queries": queries(target, public),
        "attributes": leakage(target, labelled, with_key) if labelled else {},
    }


def _chosen(schemes: Sequence[Scheme], only: Sequence[str]) -> list[Scheme]:
    if len({scheme.name for scheme in schemes}) < len(schemes):
        raise VeilfaceError("Each scheme needs a name of its own.")
    for text in only:
        if not any(text.lower() in scheme.name.lower() for scheme in schemes):
            raise VeilfaceError(
                f"No scheme's name holds {text!r}. They are: {'; '.join(s.name for s in schemes)}."
            )
    return [
        scheme
        for scheme in schemes
        if not only or any(text.lower() in scheme.name.lower() for text in only)
    ]


def audit(
    data: DataSet,
    out: Path,
    extra_schemes: Sequence[Scheme] = (),
    *,
    only: Sequence[str] = (),
    attributes: Path | None = None,
    open_iris: Path = Path(".venv-open-iris"),
    pack: Path = DEFAULT_PACK,
    seed: int = 0,
    workers: Workers = LOCAL,
    say: Callable[[str], None] = print,
) -> dict[str, Any]:
    """Writes audit.json and report.html. `only` keeps the schemes whose name holds one of these texts."""
    models, rng = ModelPack(pack), np.random.default_rng(seed)
    schemes, results = _chosen([*built_in_schemes(models), *extra_schemes], only), {}
    with closing(Cache(out, workers)) as cache:
        people = People.of(data, models, cache, rng)
        labelled = (
            Labelled.read(attributes, models, cache, people.public_codes, rng)
            if attributes
            else None
        )
        images = Reconstruction(people, models, rng)
        images.add_other_systems(
            lambda: dlib_matcher(cache), lambda: IrisCodeMatcher(open_iris, models, cache)
        )
        skipped = images.skipped + ["Attribute leakage: give UTKFace's folder to --attributes."] * (
            not attributes
        )
        skipped += [
            "The encrypted scheme: in veilface's folder, run: pip install '.[encrypted]'"
        ] * (not find_spec("seal"))
        for line in skipped:
            say(f"Skipped. {line}")
        count = len(people.targets)
        pairs = min(MATED_PAIRS, 500 * count)  # a handful of subjects cannot give that many
        for number, scheme in enumerate(schemes, start=1):
            say(f"Attacking {number} of {len(schemes)}: {scheme.name}")
            own = np.random.default_rng([seed, zlib.crc32(scheme.name.encode())])
            target = Target(tuned(scheme, people.tuning, own), people.targets, own)
            results[scheme.name] = _attack(target, people, images, labelled, pairs)
    findings = {
        "subjects": count,
        "notes": data.notes,
        "skipped": skipped,
        "seed": seed,
        "pack_digest": models.digest,
        "versions": versions(),
        "schemes": results,
        "stored_unwrapped_iris": images.iris_control,
        "false_accept_bits": guessing.false_accept_bits(people.targets, models.rule),
        "passphrases": guessing.dictionary_attack(*((4, 25) if count > 20 else (1, 5)), rng),
    }
    return report.write(findings, out)
