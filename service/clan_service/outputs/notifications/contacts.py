"""Who is told of which alerts."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from clan_model.core import FACILITY, Alert, InputError, Severity
from clan_service.core.settings import Settings
from clan_service.outputs.notifications.receiver import Receiver

_MAX_MINUTES = 24 * 60


class Contact(Struct, kw_only=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1, max_length=200)]
    wards: Annotated[list[str], Meta(description="With no wards and no homes, it covers every home.")] = []
    homes: list[str] = []
    severity: Annotated[Severity, Meta(description="The least that it is told of.")] = "warning"
    after_minutes: Annotated[
        float,
        Meta(ge=0, le=_MAX_MINUTES, description="Above 0, it is told only of urgent alerts unanswered for so long."),
    ] = 0
    repeat_minutes: Annotated[float, Meta(gt=0, le=_MAX_MINUTES)] = 5

    def covers(self, alert: Alert) -> bool:
        is_for_all = alert.home == FACILITY or not (self.wards or self.homes)
        return is_for_all or alert.ward in self.wards or alert.home in self.homes


class _Entry(Contact, kw_only=True):
    url: str


def audience(contacts: Sequence[Contact], alert: Alert) -> list[Contact]:
    """A home that nobody covers from the start is every ward's. A contact for certain homes never hears of others."""
    if alert.kind == "test":
        return list(contacts)
    willing = [contact for contact in contacts if alert.severity in ("urgent", contact.severity)]
    has_first = any(contact.covers(alert) and not contact.after_minutes and not contact.homes for contact in contacts)
    return [contact for contact in willing if contact.covers(alert) or (contact.wards and not has_first)]


def read_contacts(settings: Settings) -> list[tuple[Contact, Receiver]]:
    found = []
    for number, url in enumerate(settings.notify.get_secret_value().split() if settings.notify else (), 1):
        receiver = Receiver(url, f"CLAN_NOTIFY: URL {number}")
        found.append((Contact(name=f"{receiver.service} {number}"), receiver))
    if path := settings.contacts:
        try:
            entries = msgspec.json.decode(path.read_bytes(), type=list[_Entry])
        except OSError as error:
            raise InputError(f"CLAN_CONTACTS: {path}: {error.strerror}") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"CLAN_CONTACTS: {path}: {error}") from None
        for entry in entries:
            fields = msgspec.structs.asdict(entry)
            receiver = Receiver(fields.pop("url"), f"CLAN_CONTACTS: the url of {entry.name!r}")
            found.append((Contact(**fields), receiver))
    for name, count in Counter(contact.name for contact, _ in found).items():
        if count > 1:
            raise InputError(f"CLAN_CONTACTS: {count} contacts are named {name!r}; give each a name of its own")
    return found
