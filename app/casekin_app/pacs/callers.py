"""Who may call the DICOM listener, and which collection each of its AE titles stands for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Self

from casekin_app.schemas.common import COLLECTION_NAME
from casekin_indexing.errors import CasekinError
from casekin_indexing.settings import Settings

_AE_TITLE = re.compile(r"(?!.*\\)[ -~]{1,16}")


@dataclass(frozen=True)
class Callers:
    allowed: Sequence[tuple[str, IPv4Network | IPv6Network]]
    routes: Mapping[str, str]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """An AE title is no secret, so each caller has an address too."""
        try:
            pairs = _pairs(settings.dicom_callers, "@")
            callers = [(title, ip_network(place, strict=False)) for title, place in pairs]
        except ValueError:
            raise _invalid("CALLERS", "ORTHANC@10.0.0.5,CT1@10.0.1.0/24") from None
        try:
            pairs = _pairs(settings.dicom_routes, "=")
            routes = dict(pairs)
            if len(routes) < len(pairs) or not all(re.match(COLLECTION_NAME, c) for _, c in pairs):
                raise ValueError
        except ValueError:
            raise _invalid("ROUTES", "CASEKIN_BRAIN=brain,CASEKIN_LIVER=liver") from None
        return cls(callers, routes)

    def titles_at(self, address: str) -> set[str]:
        """The AE titles that may call from an address."""
        ip = ip_address(address)
        plain = ip.ipv4_mapped or ip if isinstance(ip, IPv6Address) else ip
        return {title for title, network in self.allowed if plain in network}


def _pairs(text: str, separator: str) -> list[tuple[str, str]]:
    parts = (entry.rpartition(separator) for entry in text.split(",") if entry.strip())
    pairs = [(title.strip(), rest.strip()) for title, _, rest in parts]
    if not pairs or not all(_AE_TITLE.fullmatch(title) for title, _ in pairs):
        raise ValueError
    return pairs


def _invalid(setting: str, example: str) -> CasekinError:
    message = (
        f"With CASEKIN_DICOM_PORT, CASEKIN_DICOM_{setting} must be a list such as {example}. "
        "An AE title has up to 16 characters."
    )
    return CasekinError("invalid_setting", message)
