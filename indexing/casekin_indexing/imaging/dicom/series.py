"""A DICOM file, or a ZIP or folder of them, opened as one volume."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import IO, cast

import numpy as np

from casekin_indexing import limits
from casekin_indexing.arrays import Array
from casekin_indexing.errors import CasekinError, Notice
from casekin_indexing.imaging.dicom.decoding import stored_frames
from casekin_indexing.imaging.dicom.facts import identifiers_of, metadata_of
from casekin_indexing.imaging.dicom.frames import Frame, frames_of
from casekin_indexing.imaging.dicom.instance import Instance, Kind, read_instance, text, values
from casekin_indexing.imaging.dicom.pixels import grey_values, holds_hounsfield
from casekin_indexing.imaging.dicom.references import References
from casekin_indexing.imaging.dicom.stacks import Stack, is_localiser, stacks_of
from casekin_indexing.imaging.source import (
    HEAD_BYTES,
    Format,
    Opener,
    Source,
    decoding,
    format_of,
    identify,
    open_source,
)
from casekin_indexing.imaging.volume import Scan, choose_frame
from casekin_indexing.imaging.zipped import Member, is_clutter, list_members, open_member

_SHORTEST_VOLUME = 3


def read_instances(files: ExitStack, source: Source) -> list[Instance]:
    """Each once. Other kinds of file are passed over, but a damaged instance spoils the series."""
    found = {}
    for number, opener in enumerate(_openers(files, source)):
        with opener() as file:
            kind = format_of(file.read(HEAD_BYTES))
        if kind is Format.DICOM:
            instance = read_instance(opener)
            with decoding(Format.DICOM):
                # The position too, as some anonymisers give all slices one UID.
                place = text(instance.header, "ImagePositionPatient")
                found[instance.uid or number, place] = instance
    if not found:
        message = "Expected one DICOM series in the ZIP or folder, and found no DICOM file."
        raise CasekinError("not_an_image", f"{message} Send other images singly or as a batch.")
    return list(found.values())


def open_series(
    instances: list[Instance], frame: int | None, drawn: Sequence[Instance] = ()
) -> Scan:
    """An outline among `drawn` picks the volume that it refers to, if `frame` picks none."""
    images = [instance for instance in instances if instance.kind is Kind.IMAGE]
    if not images:
        raise _no_image(instances)
    with decoding(Format.DICOM):
        limits.require_within(
            sum(i.frames for i in images), limits.MAX_SLICES, "slices", "Split it."
        )
        for image in images:
            _require_readable(image)
        stacks = stacks_of([frame for image in images for frame in frames_of(image)])
        stack = _choose(stacks, frame, drawn)
        limits.require_readable_shape(*stack.grid.shape)
        header = stack.frames[0].instance.header
        unused_outline = not drawn and any(i.kind is Kind.OUTLINE for i in instances)
        return Scan(
            grid=stack.grid,
            read=partial(_read, stack.frames),
            hounsfield=holds_hounsfield(stack.frames[0]),
            tags=metadata_of(header),
            patient=text(header, "PatientID") or None,
            uids=identifiers_of(header),
            frame_of_reference=text(header, "FrameOfReferenceUID"),
            instances=tuple((frame.instance.uid, frame.index) for frame in stack.frames),
            warnings=tuple(_warnings(stack, len(stacks), unused_outline)),
        )


def _openers(files: ExitStack, source: Source) -> list[Opener]:
    openers: list[Opener]
    if isinstance(source, Path) and source.is_dir():
        paths = (path for path in source.rglob("*") if path.is_file())
        kept = (path for path in paths if not is_clutter(path.relative_to(source).as_posix()))
        openers = [partial(open_source, path) for path in sorted(kept)]
    elif identify(source, "file") is Format.ZIP:
        file = files.enter_context(open_source(source))
        listing = list_members(file)
        for error in listing.refused.values():
            raise error
        openers = [partial(_buffered, file, member) for member in listing.members.values()]
    else:
        openers = [partial(open_source, source)]
    limits.require_within(len(openers), limits.MAX_SLICES, "files in a series", "Send one series.")
    return openers


@contextmanager
def _buffered(file: IO[bytes], member: Member) -> Iterator[IO[bytes]]:
    """pydicom steps back often, and a step past the buffer makes a ZIP inflate from the start."""
    with open_member(file, member) as stream:
        yield io.BufferedReader(cast(io.RawIOBase, stream), 2**15)


def _no_image(instances: list[Instance]) -> CasekinError:
    if outline := next((i for i in instances if i.kind is Kind.OUTLINE), None):
        message = f"The image is a DICOM {outline.what}, which is an outline. Send it as the mask,"
        return CasekinError("not_an_image", f"{message} with its series. Are the two swapped?")
    return CasekinError("not_an_image", not_an_image(instances[0]))


def not_an_image(instance: Instance) -> str:
    return f"This is a DICOM {instance.what} object, which is neither an image nor an outline."


def _require_readable(image: Instance) -> None:
    limits.require_readable_shape(image.frames, image.header.Rows, image.header.Columns)
    if image.header.SamplesPerPixel > 4 or image.header.BitsAllocated > 64:
        raise ValueError("no such pixels")
    if "MOSAIC" in values(image.header, "ImageType"):
        message = "This is a Siemens mosaic, with many slices tiled in one. Convert it to NIfTI."
        raise CasekinError("unsupported_pixels", message)


def _choose(stacks: list[Stack], frame: int | None, drawn: Sequence[Instance]) -> Stack:
    """Scouts and key images beside a volume are not worth a question."""
    wanted = [stack for stack in stacks if not is_localiser(stack.frames[0])] or stacks
    if len(wanted[0].frames) >= _SHORTEST_VOLUME:
        wanted = [stack for stack in wanted if len(stack.frames) > 1]
    if frame is None and len(stacks) > 1:
        outlines = (References.of(i.header) for i in drawn if i.kind is Kind.OUTLINE)
        marked = {uid for references in outlines for uid in references.instances}
        referred = [s for s in stacks if any(f.instance.uid in marked for f in s.frames)]
        if len(referred) == 1:
            return referred[0]
    return wanted[choose_frame(len(wanted), frame, lambda number: f"{number}: {wanted[number]}")]


def _warnings(stack: Stack, stacks: int, unused_outline: bool) -> Iterator[Notice]:
    if unused_outline:
        yield Notice(
            "outline_unused", "The series came with an outline. Send it as the mask to use it."
        )
    if stacks > 1:
        yield Notice("series_split", f"The series falls into {stacks} parts. This one is {stack}.")
    gaps = np.abs(np.diff(stack.grid.origins @ stack.grid.normal))
    if len(gaps) and gaps.max() > 1.5 * gaps.min():
        message = f"The slices are from {gaps.min():.3g} to {gaps.max():.3g} mm apart."
        yield Notice("uneven_slices", f"{message} Some may be missing.")


def _read(frames: list[Frame], numbers: Sequence[int]) -> Iterator[Array]:
    for instance, run in groupby((frames[number] for number in numbers), lambda f: f.instance):
        wanted = list(run)
        stored = stored_frames(instance, [frame.index for frame in wanted])
        with decoding(Format.DICOM):
            for frame, plane in zip(wanted, stored, strict=True):
                yield grey_values(frame, plane)
