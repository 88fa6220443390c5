"""Links that open a case in the PACS's own viewer."""

from collections.abc import Mapping
from urllib.parse import quote

from casekin_indexing.services.keys import Caller


def viewer_link(template: str | None, caller: Caller, identifiers: Mapping[str, str]) -> str | None:
    """None for a key that may not see UIDs, and for a case that lacks those in the template."""
    if template is None or "identifiers" not in caller.scopes:
        return None
    try:
        return template.format_map({name: quote(uid, safe="") for name, uid in identifiers.items()})
    except KeyError:
        return None
