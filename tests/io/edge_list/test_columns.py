"""Column selection is shared by delimited text, Parquet and data frames."""

import pandas
import polars
import pytest

import chordwood as cw

SOURCES, TARGETS, NUMBERS = ["a", "b"], ["b", "c"], [2.5, 3.0]
UNWEIGHTED = cw.Graph([("a", "b"), ("b", "c")])
WEIGHTED = UNWEIGHTED.with_weights(NUMBERS)


@pytest.fixture(params=["csv", "parquet", "pandas", "polars"])
def load_table(request, tmp_path):
    def load_columns(columns, **options):
        if request.param == "polars":
            return cw.as_graph(polars.DataFrame(columns), **options)
        frame = pandas.DataFrame(columns)
        if request.param == "pandas":
            return cw.as_graph(frame, **options)
        path = tmp_path / f"edges.{request.param}"
        getattr(frame, f"to_{request.param}")(path, index=False)
        return cw.read_graph(path, **options)

    return load_columns


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        *((name, {}, WEIGHTED) for name in ("weight", "Weight", "value", "w", "Edge Weight")),
        ("log_weight", {}, UNWEIGHTED.with_weights(log_weights=NUMBERS)),
        ("id", {}, UNWEIGHTED),
        ("value", {"weight": None}, UNWEIGHTED),
        ("Travel Time", {"weight": "travel_time"}, WEIGHTED),
    ],
)
def test_weight_column_is_selected_by_name(load_table, name, options, expected):
    assert load_table({"source": SOURCES, "target": TARGETS, name: NUMBERS}, **options) == expected


def test_endpoint_columns_are_selected_by_alias(load_table):
    assert load_table({"receiver": TARGETS, "sender": SOURCES, "value": NUMBERS}) == WEIGHTED


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cost", {}, "pass weight='cost' to use it"),
        ("cost", {"weight": "length"}, "weight='length' matches no column"),
        ("sample", {}, "2 samples, not one graph"),
    ],
)
def test_ambiguous_column_is_rejected(load_table, name, options, message):
    with pytest.raises(cw.InputError, match=message):
        load_table({"source": SOURCES, "target": TARGETS, name: NUMBERS}, **options)


@pytest.mark.parametrize(
    "columns",
    [
        {"source": SOURCES, "target": TARGETS, "value": NUMBERS, "year": [2020, 2021]},
        {"source": SOURCES, "target": TARGETS, "value": ["high", "low"]},
        {"child": SOURCES, "parent": TARGETS},
    ],
)
def test_frame_ignores_aliases_when_standard_rules_apply(columns):
    assert cw.as_graph(pandas.DataFrame(columns)) == UNWEIGHTED
