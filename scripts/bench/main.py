"""`make bench [ARGS="PART..."]`: perflet beside its peers, as a Markdown table.

BENCH_RUNS sets how often each is run. docs/performance.md has the method.
"""

import argparse
import contextlib
import importlib
import os
import sys
import tempfile
from pathlib import Path

import chart
from common import ROOT, Row, Skip

PARTS = ["sizes", "recording", "instructions", "losses", "load", "slowdown", "without_perf",
         "decoding", "long_decoding", "explorer", "scaling", "stacks", "depth", "pt", "boot",
         "gate", "sched"]


def show(row: Row) -> None:
    ratio = ""
    if row.ratios:
        ratio = f"{row.ratio:.3g}×"
    if len(row.ratios) > 1:
        ratio += f" ({min(row.ratios):.3g} to {max(row.ratios):.3g})"
    verdict = {True: "met", False: "**missed**", None: ""}[row.met]
    print("|", " | ".join([row.measure, row.ours, row.peer, ratio, row.target, verdict]), "|",
          flush=True)


def run_part(name: str) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder, contextlib.chdir(folder):
        try:
            for row in importlib.import_module(name).rows():
                show(row)
                rows.append(row)
        except Skip as reason:
            print(f"bench: skipped the rest of {name}: {reason}", file=sys.stderr)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--chart", type=Path, default=ROOT / "build" / "bench.svg")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}: choose from {', '.join(PARTS)}")
    os.environ["DEBUGINFOD_URLS"] = ""
    print("| measure | perflet | peer | ratio (spread) | target | |\n|---|---|---|---|---|---|")
    rows = [row for name in arguments.parts or PARTS for row in run_part(name)]
    if any(row.chart for row in rows):
        arguments.chart.write_text(chart.draw([row for row in rows if row.chart]))
    verdicts = [row.met for row in rows if row.met is not None]
    print(f"\n{sum(verdicts)} of {len(verdicts)} targets met")
    return 0


if __name__ == "__main__":
    sys.exit(main())
