"""Read one series of the inbox: with each of its outlines, with a manifest's boxes, or whole."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError, Notice
from casekin_indexing.imaging.alignment import INCOMPLETE
from casekin_indexing.imaging.lesion import Lesion
from casekin_indexing.imaging.read import read_lesions
from casekin_indexing.imaging.selection import Selection
from casekin_indexing.limits import MIB
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox import entries
from casekin_indexing.services.inbox.labels import OF_OUTLINE, Label, identifiers_of, load_labels
from casekin_indexing.services.new_cases import Details, Draft, Drafter
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.pacs_tables import origins

_MOST_PICTURES = 100


@dataclass(frozen=True)
class Made:
    draft: Draft
    asked_as: str
    instances: int
    """How many it was read from. A picture that stands alone counts as one."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The cases that one outline, box or whole series gives."""

    entry_id: int
    """The entry that says what the region is, and so is told the outcome."""
    outline: str
    made: Sequence[Made] = ()
    problem: Notice | None = None


class Series:
    """A series and what goes with it, as they all stood at one moment."""

    def __init__(
        self, connection: sa.Connection, entry: Row, outlines: Sequence[Row], trial: str
    ) -> None:
        self.entry = entry
        self.files = entries.instances_of(connection, entry.id)
        drawn = ((each, entries.instances_of(connection, each.id)) for each in outlines)
        self.outlines = [(outline, files[-1]) for outline, files in drawn if files]
        self.origins = connection.execute(sa.select(origins).filter_by(series=entry.key)).all()
        self._own = identifiers_of(entry.patient, entry.identifiers)
        self._images = {("instance_uid", file.uid) for file in self.files}
        subjects = (identifiers_of(outline.patient, outline.identifiers) for outline in outlines)
        self.labels = load_labels(
            connection, entry.collection_id, trial, [self._own, self._images, *subjects]
        )

    def read(
        self, backend: Backend, drafter: Drafter, *, whole: bool, keep: bool
    ) -> Iterator[Reading]:
        """`whole` says whether a series that nothing outlines is a case by itself."""
        labels = self.labels.matching(self._own | self._images)
        boxes = [label for label in labels if label.row.selection.prompt]
        if self.origins:
            whole = not any(origin.outline for origin in self.origins)
        if not self.files or not (self.outlines or boxes or whole):
            return
        with backend.scratch.folder() as folder:
            reader = _Reader(backend, drafter, self, folder, keep)
            for outline, file in self.outlines:
                ours = self._own | identifiers_of(outline.patient, outline.identifiers)
                selection = self._selection(self.labels.matching(ours), outline.key)
                yield reader.outlined(outline, file, selection)
            for label in boxes:
                yield reader.prompted(label)
            if not self.outlines and not boxes:
                yield reader.whole(replace(self._selection(labels, ""), regions=()))

    def _selection(self, labels: Sequence[Label], outline: str) -> Selection:
        """Where every row names regions, only they are read, and those that are cases already."""
        chosen = [label.row.selection for label in labels if not label.row.selection.prompt]
        regions: list[str] = []
        if chosen and all(each.regions for each in chosen):
            regions += (name for each in chosen for name in each.regions)
            regions += (origin.region for origin in self.origins if origin.outline == outline)
        ways = (replace(each, regions=()) for each in reversed(chosen))
        way = next((each for each in ways if each != Selection()), Selection())
        return replace(way, regions=tuple({name.casefold(): name for name in regions}.values()))


class _Reader:
    def __init__(
        self, backend: Backend, drafter: Drafter, series: Series, folder: Path, keep: bool
    ) -> None:
        self._backend, self._drafter, self._series = backend, drafter, series
        self._folder, self._keep = folder, keep
        self._images = folder / "images"
        self._images.mkdir()
        self._paths = {
            file.uid: self._fetch(file, self._images / f"{number:06}")
            for number, file in enumerate(series.files)
        }

    def outlined(self, outline: Row, file: Row, selection: Selection) -> Reading:
        mask = self._fetch(file, self._folder / "outline")
        uids = {
            OF_OUTLINE + name: outline.identifiers[name]
            for name in ("series_uid", "instance_uid")
            if name in outline.identifiers
        }
        reading = Reading(entry_id=outline.id, outline=outline.key)
        return self._read(reading, self._images, mask, selection, uids, outline)

    def prompted(self, label: Label) -> Reading:
        image = self._paths.get(label.row.match.get("instance_uid"), self._images)
        reading = Reading(entry_id=label.id, outline=label.key)
        return self._read(reading, image, None, label.row.selection, {}, self._series.entry)

    def whole(self, selection: Selection) -> Reading:
        """A series of several pictures or phases gives a case for each."""
        entry = self._series.entry
        reading = Reading(entry_id=entry.id, outline="")
        first = self._read(reading, self._images, None, selection, {}, entry)
        if first.problem is None or first.problem.code != "frame_required":
            return first
        made: list[Made] = []
        for frame in range(_MOST_PICTURES + 1):
            one = self._read(
                reading, self._images, None, replace(selection, frame=frame), {}, entry
            )
            if one.problem:
                is_past_last = one.problem.code == "frame_out_of_range"
                return replace(reading, made=made, problem=None if is_past_last else one.problem)
            made += one.made
        return first

    def _read(
        self,
        reading: Reading,
        image: Path,
        mask: Path | None,
        selection: Selection,
        uids: dict[str, str],
        entry: Row,
    ) -> Reading:
        series = self._series.entry
        details = Details(
            patient=series.patient or entry.patient,
            label=entry.details["label"] or series.details["label"],
        )
        try:
            lesions = self._backend.sandbox.run(read_lesions, image, mask, selection)
            lesions = [replace(each, identifiers={**each.identifiers, **uids}) for each in lesions]
            drafts = self._drafter.draft(lesions, details, keep=self._keep)
        except Outage:
            raise
        except CasekinError as error:
            return replace(reading, problem=Notice(error.code, error.message))
        names = [lesion.name for lesion in lesions]
        asked = selection.regions if len(selection.regions) == len(names) else names
        made = [
            Made(draft, name, 1 if image != self._images or _is_picture(lesion) else self._count)
            for lesion, draft, name in zip(lesions, drafts, asked, strict=True)
        ]
        incomplete = any(INCOMPLETE in lesion.warnings for lesion in lesions)
        return replace(reading, made=made, problem=INCOMPLETE if incomplete else None)

    @property
    def _count(self) -> int:
        return len(self._paths)

    def _fetch(self, file: Row, path: Path) -> Path:
        prefix = entries.blob_prefix(self._series.entry.collection_id, file.arrival_id)
        with self._backend.blobs.open(f"{prefix}/{file.digest}") as blob, path.open("wb") as copy:
            shutil.copyfileobj(blob, copy, MIB)
        return path


def _is_picture(lesion: Lesion) -> bool:
    return lesion.whole_image and len(lesion.sections) == 1
