"""What a dry run says of a case."""

from casekin_indexing.services.jobs import Remark
from casekin_indexing.services.new_cases import Draft


def preview(item: str, draft: Draft, *, new: bool) -> Remark:
    region = draft.columns["region"]
    what = f"{draft.label or 'no label'}, {region['voxels']:,} voxels, slice {region['slice']}"
    code, verb = ("would_add", "Would add") if new else ("already_stored", "Already has")
    return Remark("readable", item, code, f"{verb} case {draft.name!r}: {what}.", draft.pseudonym)
