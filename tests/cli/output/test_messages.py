import pytest
import typer

from chordwood.cli.app import app
from chordwood.cli.output.messages import MessagePrinter


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("use method='wilson', max_treewidth=5", "use --method wilson, --max-treewidth 5"),
        ("weight='a b', sheet= or adjust_for", "--weight 'a b', --sheet or --adjust-for"),
        ("effort=-1 or threshold=0.5", "--effort -1 or --threshold 0.5"),
        ("per_component=True, exact=True, header=False", "--per-component, --exact, --no-header"),
        ("weight=None, connected=False, log_partition()", "--unweighted, --allow-disconnected, count --log"),
        ("the graph's edge_weight, not 'edge_weight'", "the graph's --edge-weight, not 'edge_weight'"),
        ("column 'batch size=3' in data/size=3.csv", "column 'batch size=3' in data/size=3.csv"),
        ("sweeps=10", "sweeps=10"),
    ],
)
def test_rewrite_parameters_converts_keywords_to_options(message, expected):
    assert MessagePrinter(typer.main.get_command(app)).rewrite_parameters(message) == expected


def test_rewrite_parameters_derives_options_from_app():
    custom_app = typer.Typer()

    @custom_app.command()
    def run_chain(burn_in: int = 0, verbose: bool = False):
        pass

    printer = MessagePrinter(typer.main.get_command(custom_app))
    assert (
        printer.rewrite_parameters("burn_in=5, verbose=False, edges=2")
        == "--burn-in 5, --no-verbose, edges=2"
    )
