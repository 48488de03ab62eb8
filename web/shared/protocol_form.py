"""A protocol's inputs, for any page that asks for one. `protocol_macros.html` draws them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from flask import request
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from monitor.errors import Conflict
from monitor.intake import protocols
from monitor.intake.protocol_values import ProtocolError, laid_over, read_protocol
from monitor.intake.protocols import FIELDS, Protocol, ProtocolField, Spellings
from monitor.program.rounds import protocol_lists
from monitor.program.submissions import drafts
from monitor.program.tables.rounds import Challenge
from monitor.program.tables.submissions import Draft
from monitor.sheets.sheet import quote
from monitor.wording import joined
from web.context import db, write
from web.shared.draft_fields import OUT_OF_DATE, seen_in
from web.shared.forms import LONGEST_LINE

DRAFT_PART = "protocol"  # in the address of a slide's draft, which otherwise takes its cores
GROUPS = {
    "Antibody": ("clone", "vendor", "product_code", "lot", "format", "dilution", "incubation_minutes"),
    "Pretreatment": ("retrieval", "retrieval_buffer", "retrieval_minutes", "retrieval_celsius"),
    "Staining": ("platform", "detection", "amplification", "modified"),
}
HINTS = {
    "dilution": "Such as 1:100. Blank if ready-to-use.",
    "incubation_minutes": "Such as 32 min or 1 h.",
    "retrieval": "Heat, enzyme or none.",
    "retrieval_minutes": "Such as 64 min.",
    "retrieval_celsius": "Such as 97 °C.",
}


@dataclass
class ProtocolForm:
    marker: str
    prefix: str  # one form can hold several markers' protocols
    earlier: Protocol  # what the lab last gave
    values: dict[str, str]
    offered: dict[str, list[str]]
    spellings: Spellings
    errors: dict[str, str] = field(default_factory=dict)
    saved: Protocol | None = None  # `earlier` with the draft over it; None where no draft is shown
    draft: Draft | None = None
    draft_url: str | None = None  # None where no draft is kept

    @classmethod
    def of(cls, challenge: Challenge, earlier: Protocol) -> "ProtocolForm":
        """Starts from `earlier`, in the lists' spelling, with whatever this request posted over it."""
        spellings = protocol_lists.spellings(db(), challenge.marker_id)
        earlier = protocols.respelled(earlier, spellings)
        offered = protocol_lists.offered(db(), challenge.marker_id)
        prefix = f"{challenge.marker_id}:"
        form = cls(challenge.marker.name, prefix, earlier, dict(earlier), offered, spellings)
        form.values |= form.posted
        return form

    def fill_from(self, draft: Draft | None) -> None:
        self.draft = draft
        self.saved = drafts.saved_protocol(draft, self.earlier)
        self.values = {**self.earlier, **(draft.protocol if draft else {}), **self.posted}

    @property
    def posted(self) -> dict[str, str]:
        typed = {name: request.form.get(self.name(name)) for name in FIELDS}
        return {name: text[:LONGEST_LINE] for name, text in typed.items() if text is not None}

    @property
    def seen(self) -> Protocol | None:
        return seen_in(self.name("protocol_seen"))

    @property
    def is_drafted(self) -> bool:
        return bool(self.draft and self.draft.protocol)

    def merge_saved(self) -> list[str]:
        """Take in what others have saved since the page was shown. Returns notes on that."""
        seen = self.seen
        if seen is None or self.saved is None:
            return []
        return self._take_merged(drafts.merge_protocol(seen, self.values, self.saved))

    def autosave(self, save: Callable[[Session, Protocol, Protocol], drafts.Merged]) -> ResponseReturnValue:
        seen = self.seen
        if seen is None:
            raise Conflict(OUT_OF_DATE)
        with write() as tx:
            merged = save(tx, self.values, seen)
        notes = self._take_merged(merged)
        return {"entries": self.whole, "notes": notes}

    def _take_merged(self, merged: drafts.Merged) -> list[str]:
        """The person's own text stays as it is, since they may be half way through it."""
        self.values |= {name: merged.entries[name] for name in merged.arrived}
        notes = []
        if merged.arrived:
            nouns = joined(FIELDS[name].noun for name in merged.arrived)
            notes.append(f"Someone else changed the {self.marker} protocol. It now shows their {nouns}.")
        for name, theirs in merged.replaced.items():
            what = f"the {self.marker} {FIELDS[name].noun}"
            notes.append(f"Someone else had entered {quote(theirs)} for {what}. Yours has replaced it.")
        return notes

    def name(self, field_name: str) -> str:
        return self.prefix + field_name

    def take(self, from_file: Protocol) -> None:
        self.values = laid_over(from_file, self.values)

    def read(self) -> dict[str, str]:
        """Without blank fields. Raises an `InputError`, having marked the fields at fault."""
        try:
            self.values = read_protocol(self.values, self.marker)
        except ProtocolError as error:
            self.errors = error.by_field
            raise
        return dict(self.values)

    @property
    def whole(self) -> dict[str, str]:
        """With blank fields, so that a submission clears them and does not carry them forward."""
        return dict.fromkeys(FIELDS, "") | self.values

    @property
    def groups(self) -> dict[str, list[ProtocolField]]:
        return {heading: [FIELDS[name] for name in names] for heading, names in GROUPS.items()}

    def hint(self, field_name: str) -> str:
        return HINTS.get(field_name, "")

    @property
    def summary(self) -> str:
        return protocols.described(self.values)

    @property
    def changes(self) -> list[protocols.Change]:
        return protocols.changes(self.earlier, protocols.respelled(self.values, self.spellings))

    @property
    def unlisted(self) -> list[str]:
        """In words, the values that are on none of the lists that the program keeps."""
        return [
            protocols.in_words(name, value)
            for name, value in self.values.items()
            if self.offered.get(name) and protocols.plain(value) not in self.spellings[name]
        ]


def labelled(protocol: Protocol) -> dict[str, list[tuple[str, str]]]:
    """By group, each given field's label and value."""
    groups = {}
    for heading, names in GROUPS.items():
        given = [name for name in names if protocol.get(name)]
        if given:
            groups[heading] = [
                (FIELDS[name].label, protocols.with_unit(name, protocol[name])) for name in given
            ]
    return groups
