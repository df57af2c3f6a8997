"""Run the benchmarks and print each ratio beside its target: `make bench`, or `make bench ARGS="sampler scale"`."""

import os
import platform
import sys
from importlib import import_module
from pathlib import Path


def main(topics: list[str]) -> None:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(topics) - set(known):
        sys.exit(f"Unknown benchmarks {sorted(unknown)}; choose from {known}.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for topic in topics or known:
        print(f"\n### {topic}\n\n| Work | Beside | Ours | Theirs | Ratio | Target | |\n{'| --- ' * 7}|")
        for row in import_module(f"bench_{topic}").rows():
            ours, theirs = (f"{cost:.3g} {row.unit}" for cost in (row.ours, row.theirs))
            ratio = f"{row.ratio:,.0f}" if row.ratio >= 100 else f"{row.ratio:.3g}"
            verdict = "met" if row.ratio >= row.target else "**missed**"
            print(
                f"| {row.work} | {row.peer} | {ours} | {theirs} | {ratio}× | {round(row.target, 2):,g}× | {verdict} |",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
