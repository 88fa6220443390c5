"""Evaluations and comparisons. Scores are fractions, and null where they are not defined."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from casekin_app.schemas.common import Notice, RecipeChoice, Reply, Request

Measure: TypeAlias = Literal["map", "accuracy", "auc"]
Interval: TypeAlias = tuple[float, float]
_Name: TypeAlias = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x20][^\x00-\x1f]*$")]


class NewEvaluation(Request):
    recipes: list[RecipeChoice] | None = Field(None, min_length=1, max_length=32)
    """Built-in recipes' names, or recipes of your own. The collection's, if left out."""
    fold_field: _Name | None = None
    """A metadata field that gives each case's fold. Without it, five folds are made."""
    group_by: _Name = "patient"
    """What no fold may split: `patient`, `case` or a metadata field."""
    label_field: _Name | None = None
    """A metadata field to score in place of the label."""
    label_rules: dict[_Name, dict[str, Any]] | None = Field(None, min_length=2, max_length=32)
    """Labels by name, each with a filter, such as `{"child": {"age": {"lt": 13}}, ...}`."""
    filter: dict[str, Any] | None = None
    """Only the cases that pass it take part."""
    checks: bool = True
    """Also score shuffled labels, size alone and blanked lesions, which triples the fitting."""

    @model_validator(mode="after")
    def _one_source_of_labels(self) -> Self:
        if self.label_field and self.label_rules:
            raise ValueError("give label_field or label_rules, not both")
        return self


class Curve(Reply):
    recall: list[float]
    precision: list[float | None]


class Calibration(Reply):
    """The lists have an entry for each tenth of the top probability that has any cases."""

    ece: float
    """The expected calibration error."""
    confidence: list[float]
    accuracy: list[float]
    cases: list[int]


class Headline(Reply):
    """Intervals are 95%, from resampling patients."""

    map: float | None
    map_interval: Interval | None
    accuracy: float
    accuracy_interval: Interval
    auc: float | None
    """Each label against the rest, averaged over labels."""
    auc_interval: Interval | None
    commonest_label_share: float
    """The accuracy of always guessing that label."""


class Ranking(Reply):
    queries: int
    map: float | None
    precision_at: dict[str, float | None]
    precision_recall: Curve


class FoldScores(Ranking):
    accuracy: float


class LabelScores(Ranking):
    sensitivity: float | None
    specificity: float | None
    auc: float | None


class RecipeScores(Headline, Ranking):
    map_by_patient: float
    """With every patient counting once, however many cases they have."""
    map_euclidean: float | None
    """With plain distance between the same features. Null for series."""
    map_whole_group: float
    """With all of a group's cases of one label as one query."""
    sensitivity: float
    specificity: float
    confusion: list[list[int]]
    """A row for each true label and a column for each predicted one, in the order of `labels`."""
    calibration: Calibration | None
    """Null if the recipe gave no probabilities."""
    same_patient_share: float | None
    """How often a held-out case's nearest other held-out case is of the same patient."""
    median_area_ratio: float
    """Between a query and each of its top ten, the larger over the smaller."""
    out_of_distribution_share: float
    describe_ms: float
    """CPU time to describe one case."""
    labels: dict[str, LabelScores]
    folds: dict[str, FoldScores]
    shuffled: Headline | None
    """Chance: the same pipeline with labels shuffled between patients."""
    blanked: Headline | None
    """The same pipeline with every lesion covered. Null for outlines alone and whole images."""
    recipe: dict[str, Any]


class Difference(Reply):
    """The first recipe's scores less the second's, over the same resamples of patients."""

    first: str
    second: str
    map: float
    map_interval: Interval
    accuracy: float
    accuracy_interval: Interval
    auc: float
    auc_interval: Interval


class Evaluation(Reply):
    """The `result` of an evaluation's job."""

    recipes: dict[str, RecipeScores]
    differences: list[Difference]
    size_only: Headline | None
    """The lesion's area as the only feature."""
    cases: int
    """The labelled ones."""
    unlabelled: int
    groups: int
    labels: dict[str, int]
    folds: dict[str, int]
    """How many labelled cases each holds out."""
    group_by: str
    fold_field: str | None
    labelled_by: list[str]
    filtered_by: list[str]
    warnings: list[Notice]
    version: str


class NewComparison(Request):
    jobs: list[Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]] = Field(
        min_length=2, max_length=100
    )
    """The ids of finished evaluations, each of another collection."""
    measure: Measure = "map"


class Pair(Reply):
    first: str
    second: str
    p_value: float
    """Nemenyi's, which allows for every pair being tested."""


class RankTest(Reply):
    measure: Measure
    scores: dict[str, dict[str, float]]
    """By collection, then by recipe."""
    mean_ranks: dict[str, float]
    """The best recipe first."""
    statistic: float
    p_value: float
    """Friedman's. Unless it is small, no recipe is shown to be better than another."""
    critical_difference: float
    """Mean ranks that are farther apart than this differ at the 5% level."""
    pairs: list[Pair]


class Comparison(RankTest):
    diagram: str
    """The critical-difference diagram, as SVG."""
