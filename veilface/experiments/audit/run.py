"""Runs every attack on every scheme."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from veilface.errors import UnavailableError, VeilfaceError
from veilface.experiments.audit import report
from veilface.experiments.audit.attacks import guessing, inversion
from veilface.experiments.audit.attacks.attributes import Labelled, leakage
from veilface.experiments.audit.attacks.linkage import linkage
from veilface.experiments.audit.attacks.queries import queries
from veilface.experiments.audit.attacks.reconstruction import Reconstruction
from veilface.experiments.audit.people import People
from veilface.experiments.audit.schemes import surrogate
from veilface.experiments.audit.schemes.fuzzy import FuzzyCommitment, FuzzyVault
from veilface.experiments.audit.schemes.hashing import BioHashing, IndexOfMax, WinnerTakesAll
from veilface.experiments.audit.schemes.learned import SecureTriplet
from veilface.experiments.audit.schemes.scheme import Scheme
from veilface.experiments.audit.target import Target, tuned
from veilface.experiments.datasets import DataSet
from veilface.experiments.evaluation.cache import Cache, digest
from veilface.experiments.matchers.faces import dlib_matcher
from veilface.experiments.matchers.iriscode import IrisCodeMatcher
from veilface.experiments.reporting.earlier import refuse_foreign_report
from veilface.experiments.reporting.page import versions
from veilface.packs.pack import DEFAULT_PACK, ModelPack
from veilface.plumbing.workers import LOCAL, Workers

MATED_PAIRS = 20_000
MOST_PAIRS_EACH = 500  # so that a handful of subjects is not asked for them all
ENCRYPTED_EXTRA = ("seal", "msgspec")


def _missing_for_encryption() -> list[str]:
    return [module for module in ENCRYPTED_EXTRA if not find_spec(module)]


def built_in_schemes(pack: ModelPack) -> list[Scheme]:
    """Not yet tuned. The encrypted one is among them only if its extra is installed."""
    schemes: list[Scheme] = [
        surrogate.Unprotected(pack),
        surrogate.UnkeyedSurrogate(pack),
        surrogate.OneKeySurrogate(pack),
        surrogate.Default(pack),
        surrogate.DefaultWithToken(pack),
    ]
    if not _missing_for_encryption():
        from veilface.experiments.audit.schemes.encrypted import Encrypted

        schemes.append(Encrypted(pack))
    return [
        *schemes,
        BioHashing(),
        IndexOfMax(),
        WinnerTakesAll(),
        FuzzyCommitment(),
        FuzzyVault(),
        SecureTriplet(),
    ]


def _chosen(schemes: Sequence[Scheme], only: Sequence[str]) -> list[Scheme]:
    names = [scheme.name for scheme in schemes]
    if len(set(names)) < len(names):
        raise VeilfaceError("Each scheme needs a name of its own.")
    wanted = set()
    for text in only:
        holding = {name for name in names if text.lower() in name.lower()}
        if not holding:
            raise VeilfaceError(f"No scheme's name holds {text!r}. They are: {'; '.join(names)}.")
        wanted |= holding
    return [scheme for scheme in schemes if not only or scheme.name in wanted]


@dataclass
class _Attacker:
    """What the attacks on all schemes share. A part that is None is skipped."""

    people: People
    labelled: Labelled | None = None
    images: Reconstruction | None = None

    def attack(self, untuned: Scheme, seed: int) -> dict[str, Any]:
        # Each scheme has its own random numbers, so its results do not depend on `--only`.
        rng = np.random.default_rng([seed, zlib.crc32(untuned.name.encode())])
        scheme = tuned(untuned, self.people.tuning, rng)
        target = Target(scheme, self.people.targets, rng)
        public = self.people.public_codes
        with_key = inversion.keyed_inverse(target, public)
        trained = inversion.trained_inverse(target, public)
        if scheme.keyless:
            gallery_stolen = key_stolen = self._theft(target, with_key)
        else:
            gallery_stolen = self._theft(target, trained)
            key_stolen = self._theft(target, with_key)
        pairs = min(MATED_PAIRS, MOST_PAIRS_EACH * len(target.cohort))
        return {
            "settings": scheme.settings(),
            "keyless": scheme.keyless,
            "accuracy": target.accuracy(),
            "cost": target.cost(),
            "gallery": gallery_stolen,
            "key": key_stolen,
            "trained_inverse": target.judge(trained(target.stored)),
            "known_people": target.judge(inversion.from_known_people(target, public)),
            "linkage": linkage(target, self.people.tuning, pairs),
            "queries": queries(target, public),
            "attributes": leakage(target, self.labelled, with_key) if self.labelled else {},
        }

    def _theft(self, target: Target, invert: inversion.Inverse) -> dict[str, Any]:
        guesses = invert(target.stored)
        by_count, pooled = inversion.with_more_templates(target, invert, guesses)
        return {
            **target.judge(guesses),
            "renewals": target.judge(pooled),
            "named_by_templates": by_count,
            "images": self.images.attack(target, guesses) if self.images else {},
        }


def _prepared(
    data: DataSet,
    pack: ModelPack,
    cache: Cache,
    attributes: Path | None,
    open_iris: Path,
    rng: np.random.Generator,
) -> tuple[_Attacker, list[str]]:
    """The attacker, and a line for each attack that cannot be run."""
    people = People.of(data, pack, cache, rng)
    attacker = _Attacker(people)
    skipped = []
    if attributes:
        attacker.labelled = Labelled.read(attributes, pack, cache, people.public_codes, rng)
    else:
        skipped.append("Attribute leakage: give UTKFace's folder to --attributes.")
    try:
        attacker.images = Reconstruction(people, pack, rng)
    except UnavailableError as error:
        skipped.append(f"Inversion to images: {error}")
    else:
        skipped += attacker.images.add_other_systems(
            lambda: dlib_matcher(cache), lambda: IrisCodeMatcher(open_iris, pack, cache)
        )
    return attacker, skipped


def _setting(attacker: _Attacker, pack: ModelPack, seed: int, skipped: list[str]) -> str:
    """Stands for all that two schemes in one report must share."""
    people = attacker.people
    arrays = [people.public_codes]
    for cohort in (people.targets, people.tuning):
        arrays += [*cohort.faces, *cohort.irises]
    if attacker.labelled:
        arrays += [attacker.labelled.codes, *attacker.labelled.labels.values()]
    absent_attacks = [line.partition(":")[0] for line in skipped]
    codes = digest(*(array.tobytes() for array in arrays))
    return digest(codes, pack.digest, pack.centring.digest, seed, absent_attacks, versions())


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
    """Attacks each scheme, and writes audit.json, report.html and tables.md into `out`.

    Other schemes' results in `out` stay in the report if they are of the same data and options.
    If not, they move to `earlier/`.

    Args:
        extra_schemes: Your own, to audit beside the built-in ones.
        only: Keeps the schemes whose name holds one of these texts.
        attributes: UTKFace's folder, to test what a template shows of its owner.
        open_iris: The environment that `make open-iris` built.
        say: Takes each line of progress.

    Returns:
        What audit.json holds.

    Raises:
        VeilfaceError: `only` names no scheme, there are too few usable people, or `out` holds
            another command's report.
    """
    refuse_foreign_report(out, report.RECORD)
    models = ModelPack(pack)
    every_scheme = [*built_in_schemes(models), *extra_schemes]
    schemes = _chosen(every_scheme, only)
    rng = np.random.default_rng(seed)
    with closing(Cache(out, workers)) as cache:
        attacker, skipped = _prepared(data, models, cache, attributes, open_iris, rng)
        setting = _setting(attacker, models, seed, skipped)
        if missing := _missing_for_encryption():
            skipped.append(
                f"The encrypted scheme: it needs {' and '.join(missing)}. "
                "In veilface's folder, run: pip install '.[encrypted]'"
            )
        for line in skipped:
            say(f"Skipped. {line}")
        results = {}
        for number, scheme in enumerate(schemes, start=1):
            say(f"Attacking {number} of {len(schemes)}: {scheme.name}")
            results[scheme.name] = attacker.attack(scheme, seed)

    targets = attacker.people.targets
    locks, guesses = (4, 25) if len(targets) > 20 else (1, 5)  # a small trial stays quick
    findings = {
        "subjects": len(targets),
        "notes": data.notes,
        "skipped": skipped,
        "seed": seed,
        "pack_digest": models.digest,
        "setting": setting,
        "versions": versions(),
        "schemes": results,
        "stored_unwrapped_iris": attacker.images.iris_control if attacker.images else {},
        "false_accept_bits": guessing.false_accept_bits(targets, models.rule),
        "passphrases": guessing.dictionary_attack(locks, guesses, rng),
    }
    with FileLock(cache.folder / "lock"):
        return report.write(findings, out, [scheme.name for scheme in every_scheme], say)
