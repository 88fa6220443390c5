"""The commands that take an image: search, classify, inspect and segment."""

import sys
from base64 import b64decode
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casekin_app.cli.output import (
    AsJson,
    InCollection,
    connect,
    say,
    show_json,
    show_table,
    show_warnings,
)

if TYPE_CHECKING:
    from casekin_app.schemas.cases import Region
    from casekin_app.schemas.search import Hit

commands = typer.Typer()
_PANEL = "Queries"


def _region_option(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Region")


Image = Annotated[
    Path | None, typer.Argument(exists=True, help="A file, or a folder of one DICOM series.")
]
Images = Annotated[
    list[Path] | None,
    typer.Argument(exists=True, help="An image, or several slices of one lesion."),
]
Masks = Annotated[
    list[Path] | None,
    typer.Option(exists=True, help="One for each image.", rich_help_panel="Region"),
]
Box = Annotated[str | None, _region_option("x0,y0,x1,y1")]
Point = Annotated[str | None, _region_option("x,y inside the lesion, which is then outlined.")]
Polygon = Annotated[str | None, _region_option("x,y,x,y,...")]
Strokes = Annotated[str | None, _region_option("JSON lines of points, such as [[[9,9],[20,9]]].")]
Segmenter = Annotated[
    str | None, _region_option("default, fuzzy-connectedness or normalised-cuts.")
]
Spacing = Annotated[str | None, _region_option("Overrides the file's.")]
Number = Annotated[int | None, _region_option("Counted from 0.")]
RegionName = Annotated[str | None, _region_option("A label value or a segment's name.")]
StoredCase = Annotated[str | None, typer.Option(help="A stored case, in place of an image.")]
Patient = Annotated[str | None, typer.Option(help="The query's patient, who is left out.")]
Numbers = Annotated[
    str | None, typer.Option(help="JSON: the query's own numbers, if the recipe uses them.")
]
Filter = Annotated[str | None, typer.Option(help='JSON, such as {"age": {"gte": 40}}.')]
Uids = Annotated[
    str | None, typer.Option(help="In place of an image: SOURCE/STUDY/SERIES[/INSTANCE].")
]
MaskUids = Annotated[str | None, _region_option("A SEG or RTSTRUCT there: SERIES[/INSTANCE].")]

_IN_A_PATH = {
    "uids": ("source", "study_uid", "series_uid", "instance_uid"),
    "mask_uids": ("mask_series_uid", "mask_instance_uid"),
}


def _fields(context: typer.Context) -> Any:
    """A command's options are named as the fields of its form."""
    fields = {
        name: value
        for name, value in context.params.items()
        if name not in ("collection", "as_json", "as_csv", "out")
    }
    for option, names in _IN_A_PATH.items():
        if path := fields.pop(option, None):
            fields.update(zip(names, path.split("/", len(names) - 1), strict=False))
    return fields


@commands.command(rich_help_panel=_PANEL)
def search(
    context: typer.Context,
    collection: InCollection,
    image: Images = None,
    mask: Masks = None,
    uids: Uids = None,
    mask_uids: MaskUids = None,
    box: Box = None,
    point: Point = None,
    polygon: Polygon = None,
    segmenter: Segmenter = None,
    spacing_mm: Spacing = None,
    slice: Number = None,
    frame: Number = None,
    region: RegionName = None,
    case: StoredCase = None,
    patient: Patient = None,
    metadata: Numbers = None,
    filter: Filter = None,
    k: Annotated[int, typer.Option("--k", "-k", help="How many hits.")] = 10,
    per_patient: Annotated[
        int, typer.Option(help="The most hits from one patient; 0 for no cap.")
    ] = 1,
    emphasis: Annotated[float | None, typer.Option(help="From 0, looks, to 1, diagnosis.")] = None,
    like: Annotated[list[str] | None, typer.Option(help="More like this case.")] = None,
    unlike: Annotated[list[str] | None, typer.Option(help="Less like this case.")] = None,
    sort_by: Annotated[str | None, typer.Option(help="shape, texture or encoder.")] = None,
    include_same_patient: Annotated[bool, typer.Option("--include-same-patient")] = False,
    report: Annotated[
        bool, typer.Option("--report", help="With --uids: store the result in that study.")
    ] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the hits as CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the cases most like a lesion."""
    with connect() as client:
        if as_csv:
            client.export_hits(collection, sys.stdout.buffer, **_fields(context))
            return
        result = client.search(collection, **_fields(context))
    if as_json:
        show_json(result)
        return
    say(f"Searched {_in_words(result.query)}.")
    _show_hits(result.hits)
    if result.differential:
        rows = (
            (
                r.label,
                None if r.probability is None else f"{r.probability:.1%}",
                f"{r.prevalence:.1%}",
                r.nearest and r.nearest.id,
            )
            for r in result.differential
        )
        show_table(("Differential", "Probability", "Prevalence", "Nearest case"), rows)
    if result.report:
        say(f"Stored the report in the study, as series {result.report.series_uid}.")
    show_warnings(result.warnings)


@commands.command(rich_help_panel=_PANEL)
def classify(
    context: typer.Context,
    collection: InCollection,
    image: Images = None,
    mask: Masks = None,
    uids: Uids = None,
    mask_uids: MaskUids = None,
    box: Box = None,
    point: Point = None,
    polygon: Polygon = None,
    segmenter: Segmenter = None,
    spacing_mm: Spacing = None,
    slice: Number = None,
    frame: Number = None,
    region: RegionName = None,
    case: StoredCase = None,
    patient: Patient = None,
    metadata: Numbers = None,
    as_json: AsJson = False,
) -> None:
    """Label a lesion with the recipe's classifier, and say why."""
    with connect() as client:
        result = client.classify(collection, **_fields(context))
    if as_json:
        show_json(result)
        return
    say(f"{result.label} (by {result.classifier}, from {_in_words(result.query)})")
    for step in result.reason:
        say(f"  {step}")
    _show_hits(result.neighbours)
    show_warnings(result.warnings)


@commands.command(rich_help_panel=_PANEL)
def inspect(
    context: typer.Context,
    image: Image = None,
    mask: Masks = None,
    uids: Uids = None,
    mask_uids: MaskUids = None,
    spacing_mm: Spacing = None,
    slice: Number = None,
    frame: Number = None,
    region: RegionName = None,
    as_json: AsJson = False,
) -> None:
    """Show how an image and its mask are read."""
    with connect() as client:
        result = client.inspect(**_fields(context))
    if as_json:
        show_json(result)
        return
    rows = (
        (
            r.name,
            r.voxels,
            f"{r.mean_intensity:.6g}",
            r.volume_ml and f"{r.volume_ml:.4g}",
            _in_words(r),
        )
        for r in result.regions
    )
    show_table(("Region", "Voxels", "Mean", "ml", "Most representative"), rows)
    show_warnings(result.warnings)


@commands.command(rich_help_panel=_PANEL)
def segment(
    context: typer.Context,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The PNG file to write the mask to.")],
    image: Image = None,
    uids: Uids = None,
    box: Box = None,
    point: Point = None,
    strokes: Strokes = None,
    background_strokes: Strokes = None,
    segmenter: Segmenter = None,
    spacing_mm: Spacing = None,
    slice: Number = None,
    frame: Number = None,
    as_json: AsJson = False,
) -> None:
    """Outline a lesion from a point, a box or strokes."""
    with connect() as client:
        result = client.segment(**_fields(context))
    out.write_bytes(b64decode(result.mask_png))
    show_json(result) if as_json else say(f"Outlined {_in_words(result.region)}.")
    show_warnings(result.warnings)


def _show_hits(hits: Sequence["Hit"]) -> None:
    rows = (
        (hit.rank, hit.id, hit.label, f"{hit.distance:.4g}", _area(hit.region), hit.patient)
        for hit in hits
    )
    show_table(("Rank", "Case", "Label", "Distance", "Area", "Patient"), rows)


def _in_words(region: "Region") -> str:
    return f"{_area(region)} on slice {region.slice}, in the box {','.join(map(str, region.box))}"


def _area(region: "Region") -> str:
    return f"{region.area_px:,} px" if region.area_mm2 is None else f"{region.area_mm2:,.0f} mm²"
