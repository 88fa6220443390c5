"""A batch without a manifest: labels and patients from folders, and masks paired by name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TypeAlias

from casekin_indexing.batches.files import DICOM_EXTENSION, IMAGE_EXTENSION
from casekin_indexing.batches.items import Item, LooseFile, Metadata, Omission, Plan
from casekin_indexing.batches.labels import is_unknown_patient
from casekin_indexing.imaging.zipped import Member

_MASK = "(?:masks?|segs?|segmentations?|labels?|gt|ground[-_ ]?truth)"
_IMAGE = "(?:images?|imgs?|volumes?)"
_MASK_FOLDER = re.compile(rf"(?:{_MASK}|annotations?)(?:tr|ts)?")
_IMAGE_FOLDER = re.compile(rf"{_IMAGE}(?:tr|ts)?")
_SPLIT_FOLDER = re.compile(r"train(ing)?|test(ing)?|val(id|idation)?")
_MASK_NAME = re.compile(rf"(?:^|[-_. ]){_MASK}(?:[-_. ]{_MASK})?$|^{_MASK}[-_. ]")
_NUMBERED_MASK_NAME = re.compile(rf"(?<=.)[-_. ]{_MASK}[-_. ]?\d{{1,2}}$")
_IMAGE_NAME = re.compile(rf"(?:^|[-_. ]){_IMAGE}$|^{_IMAGE}[-_. ]")
_EXTENSION = re.compile(rf"{IMAGE_EXTENSION.pattern}|{DICOM_EXTENSION.pattern}|\.zip$")
_PATIENT_FOLDER = re.compile(r"(pat|patient|sub|subject|case)[-_ ]?\d+")
_EXPORT_FOLDER = re.compile(r"\d{3}|^\W*\d+\W*$|\^|dicom|^(pat|patient|study|series|st|se)\W*\d*$")

Key: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class _Entry:
    members: tuple[Member, ...]
    name: str
    folders: tuple[str, ...]
    """Those that say what it is: not the wrapping ones, `images`, `masks` or `train`."""
    split: str | None
    key: Key
    is_mask: bool


def add_from_folders(plan: Plan, members: list[Member], dicom: set[str]) -> None:
    """`dicom` names the members that are DICOM instances."""
    levels = zip(*{tuple(member.name.split("/")[:-1]) for member in members}, strict=False)
    wrapping = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    entries = [_entry((member,), member.name, wrapping) for member in members]
    masks: dict[Key, list[_Entry]] = defaultdict(list)
    for entry in entries:
        if entry.is_mask and entry.name not in dicom:
            masks[entry.key].append(entry)
    images = [e for e in entries if e.name not in dicom and not e.is_mask]
    for image in _masked_dicom([e for e in entries if e.name in dicom], masks, wrapping):
        images.append(image if _dicom_label(image) else replace(image, folders=()))
    outlined = {entry.folders[:1] for paired in masks.values() for entry in paired}
    for image in images:
        if paired := masks.get(image.key):
            plan.items.extend(_item(image, mask, len(paired) > 1) for mask in paired)
        elif image.folders[:1] in outlined:
            message = "The images beside it have masks, and none has its name. Add or rename one."
            plan.rejected.append(Omission(image.name, "missing_mask", message))
        else:
            plan.items.append(_item(image, None, False))
    message = "No image has this mask's name. Name them as x.png and x_mask.png, or use a manifest."
    for key in sorted(masks.keys() - {image.key for image in images}):
        plan.rejected.extend(Omission(mask.name, "missing_image", message) for mask in masks[key])
    used = {member.name for image in images for member in image.members}
    for entry in entries:
        if entry.name in dicom and entry.name not in used:
            plan.loose_dicom.append(LooseFile(entry.members[0], _dicom_label(entry)))


def _entry(members: tuple[Member, ...], name: str, wrapping: int) -> _Entry:
    *path, file = name.split("/")
    stem = _EXTENSION.sub("", file.casefold())
    folders, split, in_masks, in_images = [], None, False, False
    for folder in path[wrapping:]:
        if _MASK_FOLDER.fullmatch(lower := folder.casefold()):
            in_masks = True
        elif _IMAGE_FOLDER.fullmatch(lower):
            in_images = True
        elif _SPLIT_FOLDER.fullmatch(lower):
            split = lower
        else:
            folders.append(folder)
    bare = _MASK_NAME.sub("", stem)
    is_mask = in_masks or bare != stem or bool(_NUMBERED_MASK_NAME.search(stem))
    if is_mask:
        stem = bare if bare != stem else _NUMBERED_MASK_NAME.sub("", stem)
    elif in_images and name.casefold().endswith((".nii", ".nii.gz")):
        stem = stem.removesuffix("_0000")  # nnU-Net's first channel.
    key = (split or "", *map(str.casefold, folders), _IMAGE_NAME.sub("", stem))
    return _Entry(members, name, tuple(folders), split, key, is_mask)


def _masked_dicom(
    instances: list[_Entry], masks: dict[Key, list[_Entry]], wrapping: int
) -> Iterable[_Entry]:
    """The instances, and the folders of them, that a mask in another format is named after."""
    by_folder = defaultdict(list)
    for entry in instances:
        if entry.key in masks:
            yield entry
        else:
            by_folder[entry.name.rpartition("/")[0]].append(entry.members[0])
    for folder, members in by_folder.items():
        series = _entry(tuple(members), folder, wrapping)
        inside = _entry(tuple(members), f"{folder}/image" if folder else "image", wrapping)
        if found := next((entry for entry in (series, inside) if entry.key in masks), None):
            yield found


def _item(image: _Entry, mask: _Entry | None, one_of_several: bool) -> Item:
    label, patient = (*image.folders, None, None)[:2]
    if label and _PATIENT_FOLDER.fullmatch(label.casefold()):
        label, patient = None, label
    metadata: Metadata = {"split": image.split} if image.split else {}
    return Item(
        name=f"{image.name} with {mask.name}" if mask and one_of_several else image.name,
        image=image.members,
        mask=mask.members if mask else (),
        label=label.strip() if label else None,
        patient=None if is_unknown_patient(patient) else patient,
        metadata=metadata,
    )


def _dicom_label(entry: _Entry) -> str | None:
    """The first folder, unless it looks like one that a PACS or a disc burner made."""
    if not entry.folders or _EXPORT_FOLDER.search(entry.folders[0].casefold()):
        return None
    return entry.folders[0].strip()
