import base64
import csv
import io
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import friedmanchisquare
from sklearn.metrics import average_precision_score

from casekin_app import synthetic
from casekin_app.client import ApiError
from casekin_app.reports.rank_diagram import alike_spans
from casekin_app.schemas.jobs import Job
from tests.support.collections import filled_collection, new_collection, send_batch, zipped
from tests.support.server import QUICK_RECIPE, finished, wait_until

PATIENTS, VIEWS = 18, 3
AWKWARD = ["<script>alert(1)</script>", "$\\oops$ & \x01.", "_hidden"]
SHAPES = ["zernike", "circles", "hough"]


def facts(patient, view):
    return {
        "id": f"slice-{patient}-{view}",
        "label": synthetic.KINDS[patient % 3],
        "patient": f"person-{patient}",
        "fold": min(patient // 3, 2) + 1,
        "view": view,
        "age": 5 + patient,
        "site": "" if patient == 0 else f"site {patient // 3}",
        "rarity": "unique" if patient == 4 else ["one", "other"][patient % 2],
        "awkward": AWKWARD[patient % 3],
    }


def collection_of(client, patients, views=VIEWS, without=(), recipe="zernike", **options):
    files, rows = {}, []
    for patient in patients:
        for view in range(views):
            sample, row = synthetic.draw(patient, view), facts(patient, view)
            row |= {"image": f"{row['id']}.png", "mask": f"{row['id']}-outline.png"}
            files |= {row["image"]: sample.image, row["mask"]: sample.mask}
            rows.append({name: value for name, value in row.items() if name not in without})
    manifest = io.StringIO()
    table = csv.DictWriter(manifest, list(rows[0]))
    table.writeheader()
    table.writerows(rows)
    name = new_collection(client, recipe, **options)
    archive = zipped({**files, "manifest.csv": manifest.getvalue()})
    assert not finished(client, send_batch(client, name, archive)).errors
    return name


@pytest.fixture(scope="module")
def cohort(client):
    return collection_of(client, range(PATIENTS))


def scores(client, collection, recipes=None, **options):
    job = client.evaluate(collection, recipes, **{"checks": False, **options})
    return client.scores(finished(client, job))


def refusal(call, *arguments, **options):
    with pytest.raises(ApiError) as raised:
        call(*arguments, **options)
    return raised.value.status, raised.value.code


def test_a_folds_scores_are_those_of_searching_a_collection_of_the_other_folds(client, cohort):
    found = scores(client, cohort, [QUICK_RECIPE], fold_field="fold", label_field="rarity")
    others = collection_of(client, [0, 1, 2, *range(6, PATIENTS)], recipe=QUICK_RECIPE)
    for case in client.cases(others):
        client.edit_case(others, case.id, label=case.metadata["rarity"])
    finished(client, client.train(others))
    precisions, right = [], []
    for patient in (3, 4, 5):
        for view in range(VIEWS):
            sample, truth = synthetic.draw(patient, view), facts(patient, view)["rarity"]
            query = {"image": sample.image, "mask": sample.mask}
            hits = client.search(others, k=1000, per_patient=0, **query).hits
            if any(relevant := [hit.label == truth for hit in hits]):
                precisions.append(average_precision_score(relevant, [-h.distance for h in hits]))
            right.append(client.classify(others, **query).label == truth)
    quick = found.recipes["quick"]
    assert len(precisions) == 6
    assert quick.folds["2"].map == pytest.approx(np.mean(precisions), abs=1e-4)
    assert quick.folds["2"].accuracy == pytest.approx(np.mean(right), abs=1e-4)
    assert quick.map == pytest.approx(np.mean([f.map for f in quick.folds.values()]), abs=1e-5)
    assert (quick.labels["unique"].map, quick.labels["unique"].sensitivity) == (None, 0)
    assert [warning.code for warning in found.warnings] == ["rare_labels"]


def test_without_a_body_the_collections_recipe_is_scored_and_checked(client, library):
    before = client.collection(library)
    started = client.request("POST", f"/v1/collections/{library}/evaluations")
    assert started.status_code == 202
    job = finished(client, Job.model_validate(started.json()))
    assert job.result == client.scores(job).model_dump(mode="json")
    assert list(job.result["recipes"]["quick"]["precision_at"]) == ["1", "5", "10", "20"]
    found = client.scores(job)
    quick = found.recipes["quick"]
    assert quick.map > 0.95 and quick.accuracy > 0.95 and quick.calibration.ece < 0.1
    # These lesions are drawn on backgrounds that have nothing to do with their kind.
    for check in (quick.shuffled, quick.blanked, found.size_only):
        assert check.accuracy < 0.6
    assert quick.describe_ms > 0
    assert (found.cases, found.groups, list(found.folds.values())) == (90, 45, [18] * 5)
    assert not re.search(r"synthetic-\d|made-up|p_[0-9a-f]{20}", json.dumps(job.result))
    assert client.collection(library) == before


def test_recipes_are_set_side_by_side_with_paired_intervals(client, cohort):
    found = scores(client, cohort, [QUICK_RECIPE, "spokes", "zernike", "zernike"])
    assert list(found.recipes) == ["quick", "spokes", "zernike"]
    assert found.recipes["spokes"].map_euclidean is None
    assert found.size_only is found.recipes["quick"].shuffled is None
    gap = found.differences[0]
    assert (gap.first, gap.second) == ("quick", "spokes")
    expected = found.recipes["quick"].map - found.recipes["spokes"].map
    assert 0 < gap.map_interval[0] < gap.map == pytest.approx(expected, abs=1e-5)


def test_stored_descriptions_score_as_fresh_ones_do(client):
    figures = []
    for live in ("zernike", "hough"):
        name = filled_collection(client, patients=55, recipe=live)
        found = scores(client, name, ["zernike"]).recipes["zernike"]
        figures.append(found.model_dump(exclude={"describe_ms"}))
    assert figures[0] == figures[1]


def test_rules_make_labels_of_a_number_and_a_filter_restricts_the_cases(client, cohort):
    rules = {"under 13": {"age": {"lt": 13}}, "over 18": {"age": {"gt": 18}}}
    found = scores(client, cohort, label_rules=rules, filter={"view": [0, 1]})
    assert (found.labels, found.unlabelled) == ({"over 18": 8, "under 13": 16}, 12)
    assert (found.labelled_by, found.filtered_by) == (["age"], ["view"])


def test_a_descriptor_cannot_read_the_field_that_is_the_label(client, cohort):
    recipe = {"descriptors": [{"name": "circles", "values": ["fold"]}]}
    assert scores(client, cohort, [recipe], label_field="fold").recipes["custom"].accuracy < 0.8


def test_groups_may_come_from_a_field_and_smaller_ones_than_patients_are_flagged(client, cohort):
    found = scores(client, cohort, group_by="site", filter={"site": {"ne": None}})
    assert (found.groups, found.warnings) == (6, [])
    [warning] = scores(client, cohort, group_by="case", fold_field="view").warnings
    assert warning.code == "patients_split" and "18 patients" in warning.message


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"fold_field": "view"}, "folds_split_group"),
        ({"fold_field": "flod"}, "unknown_field"),
        ({"group_by": "label"}, "unknown_field"),
        ({"label_field": "patient"}, "unknown_field"),
        ({"fold_field": "site"}, "missing_field"),
        ({"group_by": "site"}, "missing_field"),
        ({"fold_field": "fold", "filter": {"fold": 3}}, "invalid_folds"),
        ({"filter": {"label": "smooth"}}, "too_few_labels"),
        ({"filter": {"age": 200}}, "too_few_labels"),
        ({"filter": {"fold": 1}}, "too_few_cases"),
        ({"label_rules": {"a": {"fold": 1}, "b": {"view": 1}}}, "overlapping_labels"),
        ({"label_rules": {"a": {}, "b": {}}, "label_field": "age"}, "invalid_request"),
        ({"recipes": ["best"]}, "unknown_recipe"),
        ({"recipes": []}, "invalid_request"),
        ({"recipes": [{"descriptors": [{"name": n}]} for n in SHAPES]}, "invalid_recipe"),
    ],
)
def test_what_cannot_work_is_refused_at_once(client, cohort, options, code):
    assert refusal(client.evaluate, cohort, **options) == (422, code)


def test_unknown_patients_must_be_vouched_for_and_four_cases_are_enough(client):
    name = collection_of(client, [0, 1, 3, 4], 1, without=["patient"])
    assert refusal(client.evaluate, name) == (422, "patients_unknown")
    job = finished(client, client.evaluate(name, [QUICK_RECIPE], group_by="case"))
    assert list(client.scores(job).folds.values()) == [1] * 4
    assert "Checks" in client.report(job)
    client.set_independent_cases(name, True)
    assert scores(client, name).recipes["zernike"].same_patient_share is None


def test_a_running_evaluation_can_be_cancelled_and_retried(client, cohort):
    job = client.evaluate(cohort, [QUICK_RECIPE])
    wait_until(lambda: client.job(job.id).total)
    assert client.cancel(job.id).state == "cancelled"
    assert refusal(client.report, job) == (409, "wrong_job_state")
    again = finished(client, client.retry(job.id))
    assert again.done == again.total > 0 and again.result["recipes"]["quick"]["map"] > 0.9


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.links, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.names.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def words_of(svg):
    return [each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_the_report_loads_nothing_and_labels_stay_text(client, cohort):
    job = finished(client, client.evaluate(cohort, SHAPES[:2], label_field="awkward"))
    reply = client.request("GET", f"/v1/jobs/{job.id}/report")
    assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'")
    page = Tags(reply.text)
    assert "script" not in page.names
    assert AWKWARD[0] in page.text
    assert f"{100 * job.result['recipes']['circles']['map']:.1f}" in page.text
    assert all(link.startswith("data:image/svg+xml;base64,") for link in page.links)
    legend = words_of(base64.b64decode(page.links[-1].partition(",")[2]))
    assert {AWKWARD[0], AWKWARD[2]} <= set(legend)
    assert any(word.startswith("$\\oops$ &") for word in legend)


def test_only_an_evaluation_has_a_report(client, cohort):
    [ingest] = client.jobs(cohort, kind="ingest")
    assert refusal(client.report, ingest) == (404, "not_an_evaluation")


@pytest.fixture(scope="module")
def evaluations(client):
    names = [collection_of(client, range(first, first + 9), 1) for first in (0, 9, 18)]
    return [finished(client, client.evaluate(name, SHAPES, checks=False)) for name in names]


def test_collections_are_compared_as_scipy_would(client, evaluations):
    found = client.compare([job.id for job in evaluations])
    maps = [[job.result["recipes"][name]["map"] for job in evaluations] for name in SHAPES]
    assert (found.statistic, found.p_value) == pytest.approx(tuple(friedmanchisquare(*maps)))
    assert list(found.mean_ranks.values()) == sorted(found.mean_ranks.values())
    named = {f"{name} ({rank:.2f})" for name, rank in found.mean_ranks.items()}
    assert named <= set(words_of(found.diagram))


def test_the_diagram_joins_the_longest_runs_that_do_not_differ():
    assert alike_spans([1, 1.5, 2, 2.8, 5], 1) == [(1, 2), (2, 2.8)]


def test_a_comparison_needs_separate_collections_and_shared_recipes(client, cohort, evaluations):
    first = evaluations[0].id
    assert refusal(client.compare, [first, first]) == (422, "cannot_compare")
    alone = finished(client, client.evaluate(cohort, checks=False))
    assert refusal(client.compare, [first, alone.id]) == (422, "cannot_compare")


def test_a_key_reads_only_the_evaluations_of_its_collections(server, client, evaluations):
    ours, theirs, _ = evaluations
    with server.client(client.create_key("one", ["search"], [ours.collection]).key) as limited:
        assert limited.scores(ours).cases == 9
        assert refusal(limited.evaluate, ours.collection)[0] == 403
        assert refusal(limited.compare, [ours.id, theirs.id])[0] == 403
        assert refusal(limited.report, theirs)[0] == refusal(limited.scores, theirs)[0] == 403


def test_the_command_line_evaluates_reports_and_compares(server, evaluations, tmp_path):
    first, second, third = evaluations
    page, diagram = tmp_path / "report.html", tmp_path / "ranks.svg"
    compared = server.run("compare", first.collection, "--job", second.id, "--diagram", diagram)
    assert "Friedman" in compared.stdout and "hough" in diagram.read_text()
    shown = server.run("evaluate", "-c", third.collection, "--recipe", "hough", "--report", page)
    assert f"{100 * third.result['recipes']['hough']['map']:.1f}" in shown.stdout
    assert "shuffled" in shown.stdout and "<h2>hough</h2>" in page.read_text()
    assert server.run("report", first.id, "--out", page).returncode == 0
    assert first.collection in page.read_text()
    printed = server.run("evaluate", "-c", third.collection, "--no-checks", "--json").stdout
    assert json.loads(printed)["result"]["size_only"] is None
