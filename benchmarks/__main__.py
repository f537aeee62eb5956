"""Run the suites named on the command line, or all suites, and print Markdown tables."""

import importlib
import sys

SUITES = (
    "trees",
    "forests",
    "auto",
    "chordal",
    "learning",
    "general_graphs",
    "files",
    "interoperability",
    "commands",
    "wide",
)
UNIT_SCALES = {
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "B": ((1e9, "GB"), (1e6, "MB"), (1, "B")),
}


def format_number(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def format_quantity(value, unit):
    if value is None:
        return ""
    scale, suffix = next((entry for entry in UNIT_SCALES.get(unit, ()) if value >= entry[0]), (1, unit))
    return f"{format_number(value / scale)} {suffix}".strip()


def print_suite(name):
    print(f"\n## {name.capitalize()}\n")
    print(
        "| Workload | Chordwood | Baseline | Baseline value | Ratio | Target | Note |\n" + "| --- " * 7 + "|"
    )
    for row in importlib.import_module(f"benchmarks.{name}").run_benchmarks():
        cells = [row.workload, format_quantity(row.value, row.unit), row.reference_name]
        cells += [format_quantity(row.reference, row.unit), row.ratio and f"{format_number(row.ratio)}×"]
        cells += [row.target and f"{format_number(row.target)}× {'met' if row.margin >= 1 else '**missed**'}"]
        print("| " + " | ".join(cell or "" for cell in [*cells, row.note]) + " |", flush=True)
        yield row


def main(names):
    if unknown_names := set(names) - set(SUITES):
        sys.exit(f"unknown suites {sorted(unknown_names)}; the suites are {', '.join(SUITES)}")
    rows = [row for name in names or SUITES for row in print_suite(name) if row.target is not None]
    print(
        f"\n## Smallest margins\n\n{sum(row.margin >= 1 for row in rows)} of {len(rows)} targets are met.\n"
    )
    for row in sorted(rows, key=lambda row: row.margin)[:8]:
        print(f"- {row.workload}: {row.margin:.2f} of its target")


if __name__ == "__main__":
    main(sys.argv[1:])
