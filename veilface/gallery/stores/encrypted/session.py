"""The client's work under one key: it encrypts, asks the server, and decrypts. Nothing decrypted goes back."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, TypeVar

import msgspec
import numpy as np

from veilface import errors
from veilface.fusion.code import CODE_LENGTH, halves, join
from veilface.fusion.decision import DecisionRule, Scores, likeliest, ranking
from veilface.gallery.keys.keyring import Key
from veilface.gallery.stores.encrypted import messages as m
from veilface.gallery.stores.encrypted.scheme import BLOCK, LAYOUTS, PAGE, Cipher, stored_form
from veilface.gallery.stores.store import Codes, Enrolment, Shortlist

Reply = TypeVar("Reply", bound=m.Body)


def ask(channel: m.Channel, key_id: str, request: m.Request, kind: type[Reply]) -> Reply:
    expected: Any = kind | m.Failure
    reply_key_id, reply = m.read(channel.handle(m.write(key_id, request)), expected)
    if isinstance(reply, m.Failure):
        raise getattr(errors, reply.error)(reply.message)
    if reply_key_id != key_id:
        raise errors.MessageError("A reply is for another key than its request.")
    return reply


def header_tag(key: Key, gallery_id: str, pack_digest: str) -> bytes:
    """Binds the model pack, and so the thresholds, which the server could otherwise swap."""
    return key.derive("encrypted header", gallery_id, m.ENCRYPTED_FORMAT, pack_digest)


class Session:
    def __init__(self, channel: m.Channel, key: Key) -> None:
        try:
            self.key, self._cipher = key, Cipher(key._secret)
        except (ValueError, RuntimeError):
            raise errors.WrongKeyError("The key is not one of an encrypted gallery.") from None
        self.ask = partial(ask, channel, key.id)

    def scores(self, subject: str, probe: np.ndarray) -> dict[str, Scores]:
        if not (
            replies := self.ask(
                m.Verify(subject, self._cipher.page_probe(probe)), m.Verified
            ).replies
        ):
            raise errors.UnknownSubjectError(subject)
        return {
            eye: self._cipher.page_scores(reply, position)
            for eye, (position, reply) in replies.items()
        }

    def search(self, probe: np.ndarray, count: int, rule: DecisionRule) -> Shortlist:
        """Every block's directory comes back, since asking for the best slots' names would tell the server."""
        reply = self.ask(m.Search(self._cipher.block_probe(probe)), m.Searched)
        if not reply.references:
            return Shortlist({}, 0)
        face, iris = (
            np.concatenate(
                [self._cipher.decrypt(block[trait])[: BLOCK.capacity] for block in reply.blocks]
            )
            for trait in (1, 2)
        )
        directory = cache(
            lambda number: msgspec.msgpack.decode(reply.blocks[number][0], type=m.Directory)
        )
        # Empty slots score zero, and may stand among the best.
        wanted = min(2 * count + len(face) - reply.references, len(face))
        best = likeliest(Scores(face, iris).fused, wanted, rule.fused_threshold())
        scores, found = Scores(face[best], iris[best]), {}
        for slot in best[np.argsort(-ranking(scores, rule.accepts(scores)))].tolist():
            if entry := directory(slot // BLOCK.capacity)[slot % BLOCK.capacity]:
                found[entry[0]] = [Scores(face[own], iris[own]) for own in entry[1]]
            if len(found) == count:
                break
        return Shortlist(found, reply.references)

    def enroll(self, enrolments: Sequence[Enrolment], rule: DecisionRule) -> None:
        state = self.ask(m.Look([e.subject for e in enrolments], 2 * len(enrolments)), m.State)
        codes = {}
        for enrolment in enrolments:
            read_stored = partial(self._stored_codes, state, enrolment.subject)
            is_enrolled = enrolment.subject in state.slots
            codes[enrolment.subject] = (
                enrolment.merged_with(read_stored, rule) if is_enrolled else enrolment.codes
            )
        self._write(state, codes)

    def remove(self, subject: str) -> None:
        if subject not in (state := self.ask(m.Look([subject], 0), m.State)).slots:
            raise errors.UnknownSubjectError(subject)
        self._write(state, {subject: {}})

    def hand_over(self, successor: "Session", tag: bytes) -> None:
        """Encrypt everything again under the successor's key, a block at a time, and then switch at once."""
        state, pages_per_block = self.ask(m.Look([], 0), m.State), BLOCK.capacity // PAGE.capacity
        for number, start in enumerate(range(0, state.end, BLOCK.capacity)):
            rows = self._rows(state, "block", number)
            units = [m.Unit("block", number, successor._cipher.pack(BLOCK, rows))]
            for page, own in enumerate(np.split(rows, pages_per_block)):
                if start + page * PAGE.capacity < state.end:
                    units.append(
                        m.Unit(
                            "page",
                            number * pages_per_block + page,
                            successor._cipher.pack(PAGE, own),
                        )
                    )
            self.ask(m.Stage(state.revision, successor.key.id, units), m.Done)
        self.ask(m.Commit(state.revision, successor.key.id, tag), m.Done)

    def _rows(self, state: m.State, layout: m.LayoutName, number: int) -> np.ndarray:
        return self._cipher.unpack(
            LAYOUTS[layout],
            self.ask(m.Fetch(state.revision, layout, number), m.Fetched).ciphertexts,
        )

    def _stored_codes(self, state: m.State, subject: str) -> Codes:
        places = {eye: divmod(slot, PAGE.capacity) for eye, slot in state.slots[subject].items()}
        return {
            eye: join(*halves(self._rows(state, "page", page)[at]))
            for eye, (page, at) in places.items()
        }

    def _write(self, state: m.State, codes: dict[str, Codes]) -> None:
        """A newcomer is added to the ciphertexts. A leaver's are made afresh, since subtraction leaves a residue."""
        free = iter(state.free)
        slots = {subject: {eye: next(free) for eye in own} for subject, own in codes.items()}
        vacated = [slot for own in state.slots.values() for slot in own.values()]
        rows = {
            slots[subject][eye]: stored_form(code)
            for subject, own in codes.items()
            for eye, code in own.items()
        }
        units = []
        for name, layout in LAYOUTS.items():
            changes, left = defaultdict(list), {slot // layout.capacity for slot in vacated}
            for slot in [*vacated, *rows]:
                changes[slot // layout.capacity].append(slot)
            for number, changed in changes.items():
                unit = (
                    self._rows(state, name, number)
                    if number in left
                    else np.zeros((layout.capacity, CODE_LENGTH))
                )
                for slot in changed:
                    unit[slot % layout.capacity] = rows.get(slot, 0)
                units.append(
                    m.Unit(name, number, self._cipher.pack(layout, unit), replaces=number in left)
                )
        self.ask(m.Write(state.revision, slots, units), m.Done)
