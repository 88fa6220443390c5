from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from casekin_indexing.retrieval.index import NOBODY, Admission, CaseIndex, Entries
from casekin_indexing.retrieval.vector_scanner import VectorScanner


def entries(cases):
    """From {case: (patient, label, vector)}."""
    patients, labels, vectors = zip(*cases.values(), strict=True) if cases else ((), (), ())
    names = [f"case {case}" for case in cases]
    return Entries(
        cases=list(cases), names=names, patients=patients, labels=labels, vectors=vectors
    )


def by_hand(cases, query, k, per_patient, only, without_patient):
    ranked = sorted(cases, key=lambda case: (((cases[case][2] - query) ** 2).sum(), f"case {case}"))
    taken, hits = Counter(), []
    for case in ranked:
        patient = cases[case][0]
        if case in only and patient != without_patient:
            taken[patient] += 1
            if patient == NOBODY or not per_patient or taken[patient] <= per_patient:
                hits.append(case)
    return hits[:k]


@given(st.integers(0, 2**32), st.integers(1, 40), st.integers(0, 3))
def test_hits_equal_a_full_sort_through_additions_edits_and_deletions(seed, k, per_patient):
    random = np.random.default_rng(seed)
    index, cases = CaseIndex(VectorScanner()), {}
    for _ in range(4):
        removed = set(random.integers(1, 300, 40).tolist())
        # So few places that most distances tie.
        added = {
            case: (int(random.integers(0, 9)), "abc"[case % 3], random.integers(0, 3, 2) * 1.0)
            for case in random.integers(1, 300, 80).tolist()
        }
        index.update(removed | set(added), entries(added))
        cases = {case: value for case, value in cases.items() if case not in removed} | added

        query, only = random.integers(0, 3, 2) * 1.0, random.integers(1, 300, 400)
        admission = Admission(only=only, without_patients=[3])
        found = index.search(query, admission, k=k, per_patient=per_patient)
        assert [hit.case for hit in found] == by_hand(cases, query, k, per_patient, set(only), 3)
        assert index.label_counts == Counter(label for _, label, _ in cases.values())


def test_each_label_has_its_nearest_admitted_case():
    index = CaseIndex(VectorScanner())
    index.update(
        (), entries({n: (n, [None, "a", "b"][n % 3], np.array([n], float)) for n in range(1, 9)})
    )
    nearest = index.nearest_of_each_label(np.array([4.0]), Admission(without_cases=[4, 7]), None)
    assert {label: hit.case for label, hit in nearest.items()} == {"a": 1, "b": 5}


def test_searches_overlap_additions_safely():
    index, random = CaseIndex(VectorScanner()), np.random.default_rng(0)
    vectors = random.normal(size=(6000, 16)).astype(np.float32)
    index.update((), entries({1: (1, None, vectors[1])}))

    def search():
        return {index.search(vectors[1], Admission(), k=3)[0].case for _ in range(100)}

    with ThreadPoolExecutor(3) as pool:
        searches = [pool.submit(search) for _ in range(3)]
        for start in range(100, 6000, 100):
            index.update((), entries({n: (n, None, vectors[n]) for n in range(start, start + 100)}))
    assert [each.result() for each in searches] == [{1}] * 3
