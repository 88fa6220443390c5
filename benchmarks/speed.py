"""Race Casekin against its peers, measure it at scale, and rewrite docs/benchmarks.md.

python -m benchmarks.speed MANIFEST [--largest N]

The manifest lists labelled 2-D images with masks. Run nothing else meanwhile.
"""

from casekin_indexing.threads import cap_library_threads

cap_library_threads()

import argparse
import tempfile
from pathlib import Path

from benchmarks import descriptor_speed, scale, service_speed
from benchmarks.pages import DOCS, markdown_table, rewrite_section, this_machine
from benchmarks.perturbed import MOST
from benchmarks.timing import show
from benchmarks.workload import read_workload

PAGE = DOCS / "benchmarks.md"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--largest", type=int, default=MOST, help="cases in the largest collection")
    arguments = parser.parse_args()
    workload = read_workload(arguments.manifest)
    with tempfile.TemporaryDirectory() as folder:
        data_dir = Path(folder) / "data"
        service, accuracy = service_speed.measure(workload, data_dir)
        show(service)
        descriptors = descriptor_speed.measure(arguments.manifest)
        index, recall, sizes = scale.measure(data_dir, workload.queries, arguments.largest)
    rows = [*service, *descriptors, *index]
    show(rows)
    print(accuracy, recall)
    ratios = markdown_table(
        ["What", "Peer", "Casekin, ms", "Peer, ms", "Ratio"],
        [[r.what, r.peer, f"{r.ours_ms:.3g}", f"{r.peer_ms:.3g}", f"{r.ratio:.1f}x"] for r in rows],
        words=2,
    )
    rewrite_section(PAGE, "ratios", f"{ratios}\n\n{accuracy} {recall}\n\n{this_machine()}")
    figures = [[name, *(size[name] for size in sizes)] for name in sizes[0]]
    rewrite_section(PAGE, "scale", markdown_table(figures[0], figures[1:]))


if __name__ == "__main__":
    main()
