"""Casekin's index against flat FAISS, on the same vectors and one thread."""

import faiss
import numpy as np
import sqlalchemy as sa

from benchmarks.perturbed import SHARDS
from benchmarks.service_speed import COLLECTION
from benchmarks.timing import Row, clock
from benchmarks.workload import Case
from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.imaging.read import read_lesions
from casekin_indexing.imaging.selection import Selection
from casekin_indexing.retrieval.index import Admission
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.describing import Subject
from casekin_indexing.services.live import Live, LiveModels
from casekin_indexing.storage.tables import cases, vectors

K = 10


def measure(backend: Backend, examples: list[Case]) -> tuple[Row, str]:
    _, live = LiveModels(backend).current(COLLECTION)
    queries = [_read(live, example) for example in examples]
    # With the default weights folded into the coordinates, plain Euclidean distance ranks alike.
    width = len(queries[0])
    scale = np.sqrt(live.model.space.distances(np.zeros((1, width)), np.eye(width))[0]).astype(
        np.float32
    )
    used = scale > 0
    flat, ids = faiss.IndexFlatL2(int(used.sum())), []
    stored = sa.select(cases.c.id, cases.c.label_key, vectors.c.data).join(vectors)
    with backend.database.reading() as connection:
        for rows in connection.execute(stored.where(vectors.c.model_id == live.row.id)).partitions(
            20_000
        ):
            flat.add((live.placed(rows) * scale)[:, used])
            ids += [row.id for row in rows]
    case_ids = np.array(ids)

    def ours(query: Floats, only: Integers | None = None) -> Integers:
        return np.array([hit.case for hit in live.index.search(query, Admission(only=only), k=K)])

    def theirs(query: Floats, params: faiss.SearchParameters | None = None) -> Integers:
        return case_ids[flat.search((query * scale)[None, used], K, params=params)[1][0]]

    recall = np.mean([np.isin(theirs(query), ours(query)).mean() for query in queries])
    few = np.arange(7, len(ids), SHARDS)
    selector = faiss.IDSelectorBatch(few)
    narrow = faiss.SearchParameters(sel=selector)
    exact = sum(set(theirs(query, narrow)) == set(ours(query, case_ids[few])) for query in queries)
    row = Row(
        what=f"Index search, {len(ids):,} cases, {flat.d} dimensions",
        peer="flat FAISS",
        ours_ms=float(np.mean([clock(ours, query) for query in queries])),
        peer_ms=float(np.mean([clock(theirs, query) for query in queries])),
    )
    return row, (
        f"Over {len(queries)} real queries, the index's recall@{K} was {recall:.3f}. Under a "
        f"filter that admits 0.1% of the cases, {exact} had exactly the true top {K}."
    )


def _read(live: Live, example: Case) -> Floats:
    [lesion] = read_lesions(example.image, example.mask, Selection())
    subject = Subject(lesion.described_sections, lesion.spacing_mm, lesion.calibrated, {})
    regions = subject.regions(live.row.grid_mm)
    return live.model.space.read([describer(regions)[None] for describer in live.describers]).vector
