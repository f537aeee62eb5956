"""Run the parts named on the command line, or all parts, and print the verdicts as one table.

The exit status is 1 if any check fails. A known deviation is reported, but is not a failure.
"""

import importlib
import sys
from collections import Counter

from validation.verdict import Outcome

PARTS = (
    "spanning",
    "estimates",
    "dai",
    "chordal",
    "sun_bezakova",
    "learning",
    "general_graphs",
    "convergence",
    "installation",
)


def main(part_names):
    if unknown_names := set(part_names) - set(PARTS):
        sys.exit(f"unknown parts {sorted(unknown_names)}; the parts are {', '.join(PARTS)}")
    results = [
        (name, verdict)
        for name in part_names or PARTS
        for verdict in importlib.import_module(f"validation.{name}").run_checks()
    ]
    print("\n## Verdicts\n\n| Part | Check | Measured | Verdict |\n| --- | --- | --- | --- |")
    for name, verdict in results:
        print(f"| {name} | {verdict.check} | {verdict.measured} | {verdict.format_outcome()} |")
    counts = Counter(verdict.outcome for _, verdict in results)
    print("\n" + ", ".join(f"{outcome}: {counts[outcome]}" for outcome in Outcome))
    sys.exit(counts[Outcome.FAIL] > 0)


if __name__ == "__main__":
    main(sys.argv[1:])
