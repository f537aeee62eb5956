import numpy as np
import pandas as pd
import polars as pl
import pytest

import chordwood as cw
from chordwood.learning.data.columns import as_frame
from tests.reference.learning import (
    create_gaussian_score,
    discretize_columns,
    enumerate_posterior,
    simulate_factor_table,
)

FRAME = pd.DataFrame(simulate_factor_table(5, 60, seed=0), columns=list("abcde"))
CODES = pd.DataFrame(discretize_columns(FRAME.to_numpy()), columns=list("abcde"))
GROUP_LABELS = np.tile(["x", "y", "z"], 20)


def learn_exactly(data, **options):
    """Learn exactly, so that equal inputs give equal results. Few distinct values imply discrete data."""
    frame = FRAME if isinstance(data, cw.Covariance) else as_frame(data)
    is_discrete = frame.nunique().median() <= 6 < len(frame) and frame.shape[1] > 2
    defaults = {
        "model": "discrete" if is_discrete else "gaussian",
        "structure": "decomposable",
        "missing": "drop",
    }
    return cw.learn(data, **defaults | options)


def assert_same_posterior(data, base_frame=FRAME, **options):
    posterior, expected = learn_exactly(data, **options), learn_exactly(base_frame)
    np.testing.assert_allclose(posterior.edge_probabilities, expected.edge_probabilities, atol=1e-8)
    return posterior


def prepend_column(name, column, frame=FRAME):
    return pd.concat([pd.Series(column, name=name), frame], axis=1)


@pytest.mark.parametrize(
    "data",
    [
        FRAME.to_numpy(),
        FRAME.to_numpy().tolist(),
        FRAME.to_numpy().astype(object),
        FRAME.to_dict("list"),
        FRAME.convert_dtypes(),
        FRAME.astype(str),
        pl.from_pandas(FRAME),
        FRAME * [1e-250, 1e250, -3, 1, 1e-3] + [0, 0, 5, 1e6, 0],
        FRAME.sample(frac=1, random_state=0),
        cw.Covariance(FRAME.cov(), 60),
        cw.Covariance(FRAME.corr().to_numpy(), 60, names="abcde"),
    ],
)
def test_gaussian_posterior_is_invariant_to_container_and_units(data):
    assert assert_same_posterior(data).model == "gaussian"


@pytest.mark.parametrize(
    "data",
    [
        CODES * 10.0 - 3,
        CODES.map(lambda code: "pqr"[code]),
        CODES.map(lambda code: "pqr"[code]).add(np.tile(["", " "], 30), axis=0),
        CODES.astype(pd.CategoricalDtype(range(9))),
        CODES.assign(a=CODES.a == 1, c=(CODES.c == 0).astype(object)),
        pl.from_pandas(CODES.astype(str)),
    ],
)
def test_discrete_posterior_is_invariant_to_level_encoding(data):
    posterior = assert_same_posterior(data, CODES)
    assert posterior.model == "discrete"
    assert "Discrete model" in posterior.summary()


def test_learn_does_not_modify_input():
    values = FRAME.assign(f=1.0).to_numpy().copy()
    learn_exactly(values)
    assert np.array_equal(values, FRAME.assign(f=1.0))


def test_posterior_is_equivariant_to_column_order():
    permutation = [3, 0, 4, 2, 1]
    expected = learn_exactly(FRAME).edge_probabilities[np.ix_(permutation, permutation)]
    np.testing.assert_allclose(
        learn_exactly(FRAME.iloc[:, permutation]).edge_probabilities, expected, atol=1e-12
    )


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("id", np.arange(1, 61)),
        ("id", np.random.default_rng(0).permutation(60) + 2000.0),
        ("patient", [f"P{row}" for row in range(60)]),
        ("Unnamed: 0", np.arange(60) ** 2),
        ("day", pd.date_range("2020-01-01", periods=60)),
    ],
)
@pytest.mark.parametrize("base_frame", [FRAME, CODES])
def test_learn_drops_leading_label_column(name, labels, base_frame):
    assert f"{name!r}, holds row labels" in " ".join(
        assert_same_posterior(prepend_column(name, labels, base_frame), base_frame).notes
    )


def test_learn_keeps_first_column_of_rank_table():
    assert learn_exactly(FRAME.sort_values("a").rank()).names == list("abcde")


def test_exclude_drops_column():
    mixed_frame = FRAME.assign(group=GROUP_LABELS)
    assert "Excluded: 'group'." in assert_same_posterior(mixed_frame, exclude="group").notes


def test_notes_list_integer_codes_treated_as_continuous():
    assert "few distinct values: 'f'" in " ".join(learn_exactly(FRAME.assign(f=CODES.a)).notes)


def test_adjust_for_matches_regression_with_rank_deficient_design():
    dose = np.arange(60.0)
    data = prepend_column("dose", dose).assign(group=GROUP_LABELS, double_dose=2 * dose, constant=0.1)
    covariates = np.column_stack([dose, GROUP_LABELS == "x", GROUP_LABELS == "y"])
    expected = enumerate_posterior(create_gaussian_score(FRAME.to_numpy(), covariates=covariates), 5)
    posterior = learn_exactly(data, adjust_for=["group", "dose", "double_dose", "constant"])
    np.testing.assert_allclose(posterior.edge_probabilities, expected.edge_probabilities, atol=1e-9)
    assert posterior.log_evidence.value == pytest.approx(expected.log_evidence)
    assert "56 degrees of freedom" in " ".join(posterior.notes)


def test_covariance_supports_exclude_and_adjust_for():
    options = {"exclude": ["b"], "adjust_for": "d"}
    posterior = learn_exactly(cw.Covariance(FRAME.cov(), 60), **options)
    assert posterior.names == ["a", "c", "e"]
    np.testing.assert_allclose(
        posterior.edge_probabilities, learn_exactly(FRAME, **options).edge_probabilities
    )


@pytest.mark.parametrize(
    ("base_frame", "missing_value"), [(FRAME, np.nan), (CODES.astype(str), None), (CODES.astype(str), " ")]
)
def test_learn_drops_incomplete_rows_with_data_warning(base_frame, missing_value):
    data = base_frame.copy()
    data.loc[:6, "c"] = missing_value
    with pytest.warns(cw.DataWarning, match=r"Dropped 7 of 60 rows.*'c' \(7\)") as records:
        assert assert_same_posterior(data, base_frame[7:]).rows == 53
    assert records[0].filename == __file__


def test_incomplete_rows_error_names_columns_to_exclude():
    data = FRAME.assign(sparse=FRAME.a.where(FRAME.index < 20))
    with pytest.raises(cw.InputError, match=r"only 20 of 60 rows.*exclude.*'sparse' \(40\)"):
        learn_exactly(data)
    assert_same_posterior(data, exclude=["sparse"])


@pytest.mark.parametrize("constant", [0.1, "level", np.tile([0.3, 0.1 + 0.2], 30)])
@pytest.mark.parametrize("base_frame", [FRAME, CODES])
@pytest.mark.parametrize("structure", ["decomposable", "tree"])
def test_constant_column_becomes_isolated_vertex(constant, base_frame, structure):
    posterior = learn_exactly(
        prepend_column("constant", np.broadcast_to(constant, 60), base_frame), structure=structure, rng=0
    )
    expected = np.pad(learn_exactly(base_frame, structure=structure).edge_probabilities, (1, 0))
    np.testing.assert_allclose(posterior.edge_probabilities, expected, atol=1e-12)
    assert "without edges: 'constant'" in posterior.summary()
    assert posterior.best_graph.edges.min() > 0
    assert posterior.samples.edge_list().min() > 0


def test_single_varying_column_gives_empty_graph():
    posterior = learn_exactly(FRAME[["a"]].assign(b=1.5), structure="tree", method="mcmc")
    assert not posterior.edge_probabilities.any()
    assert not posterior.samples.edge_counts.any()


def test_singular_table_matches_enumeration():
    values = FRAME.assign(copy=FRAME.a).to_numpy()[:4]
    expected = enumerate_posterior(create_gaussian_score(values), 6)
    np.testing.assert_allclose(
        learn_exactly(values).edge_probabilities, expected.edge_probabilities, atol=1e-10
    )


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("table.csv", {}, "read_table"),
        (np.zeros((3, 3, 3)), {}, "2-D array"),
        (FRAME[:1], {}, "at least 2 rows"),
        (FRAME[["a"]], {}, "at least 2 variables"),
        (FRAME, {"exclude": list("abcde")}, "at least 2 variables"),
        (FRAME.corr(), {}, "Covariance"),
        (FRAME * 0, {}, "every variable is constant"),
        (FRAME[["a", "b", "a"]], {}, "duplicate column name 'a'"),
        (FRAME.assign(b=FRAME.b.mask(FRAME.index == 9, np.inf)), {}, "'b' is infinite in row 9"),
        (
            FRAME.assign(b=FRAME.b.astype(object).mask(FRAME.index == 9, "n.d.")),
            {},
            "'b' .* except for 'n.d.'",
        ),
        (FRAME.assign(b=1j * FRAME.b), {}, "complex"),
        (FRAME.assign(b=[[1]] * 60), {}, "scalar values"),
        (FRAME.assign(day=pd.date_range("2020-01-01", periods=60)), {}, "exclude 'day'"),
        (
            FRAME.assign(group=GROUP_LABELS),
            {"model": "gaussian"},
            "categorical column 'group'.*model='copula'",
        ),
        (FRAME, {"model": "discrete"}, "'a' has 60 distinct values"),
        (CODES, {"adjust_for": "a", "model": "discrete"}, "adjust_for does not apply to the discrete model"),
        (FRAME[:3], {"adjust_for": ["a", "b"]}, "no degrees of freedom in 3 rows"),
        (FRAME.rename(columns={"a": "weight"}), {"exclude": "wieght"}, "did you mean 'weight'"),
        (FRAME, {"exclude": "a", "adjust_for": "a"}, "both name 'a'"),
        (FRAME, {"required": ("a", "b")}, "pairs of variables"),
        (FRAME, {"required": [("a", "a")]}, "with itself"),
        (FRAME, {"forbidden": [("a", "z")]}, "forbidden names 'z'"),
        (FRAME, {"required": [("a", "b")], "forbidden": [("b", "a")]}, "both required and forbidden"),
        (FRAME.assign(f=1), {"required": [("a", "f")]}, "constant"),
        (FRAME, {"edge_prior": 1}, "between 0 and 1"),
        (FRAME, {"edge_prior": np.full((4, 4), 0.5)}, "5 × 5"),
        (FRAME, {"edge_prior": np.tri(5) / 2}, "symmetric"),
        (FRAME, {"prior_strength": 0}, "prior_strength"),
        (FRAME, {"max_treewidth": -1}, "max_treewidth"),
        (FRAME, {"effort": np.nan}, "effort"),
        (FRAME, {"workers": 0}, "workers"),
        (FRAME, {"structure": "dag"}, "'decomposable', 'forest', 'tree'"),
        (cw.Covariance(np.eye(3), 9), {"model": "discrete"}, "requires a table"),
        (cw.Covariance(np.eye(3), 9), {"model": "copula"}, "requires a table"),
        (FRAME, {"missing": "impute"}, "'model', 'drop'"),
        (FRAME, {"structure": "general", "max_treewidth": 2}, "does not support max_treewidth"),
        (FRAME, {"structure": "general", "method": "exact"}, 'does not support method="exact"'),
        (CODES, {"structure": "general", "model": "discrete"}, 'does not support model="discrete"'),
        (FRAME.assign(f=[f"P{row}" for row in range(60)]), {}, "'f' has 60 distinct values.*exclude"),
        (FRAME, {"variable_types": ["a"]}, "must map column names"),
        (FRAME, {"variable_types": {"z": "ordinal"}}, "variable_types names 'z'"),
        (FRAME, {"variable_types": {"a": "binary"}}, "variable_types for 'a' must be one of"),
        (CODES, {"variable_types": {"b": [0, 1]}}, r"'b' has the values 2.0, which variable_types"),
        (CODES, {"variable_types": {"b": [0, 1, 1, 2]}}, "'b' repeats a level"),
        (CODES, {"variable_types": {"b": {0, 1, 2}}}, "'b' is a set"),
        (CODES, {"variable_types": {"b": "nominal"}, "model": "gaussian"}, "'b' nominal.*model='copula'"),
        (
            FRAME.assign(f=GROUP_LABELS),
            {"variable_types": {"f": "ordinal"}},
            "'f' has the unordered.*in order",
        ),
    ],
)
def test_learn_rejects_invalid_input_with_specific_message(data, options, message):
    with pytest.raises(cw.InputError, match=message):
        cw.learn(data, **options)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 3)), "square"),
        ([[1, 0.2], [0.5, 1]], "transposed entry"),
        ([[1, 2], [2, 1]], "not positive semi-definite"),
        ([[-1, 0], [0, 1]], "negative variance"),
        ([[1, np.nan], [np.nan, 1]], "finite"),
    ],
)
def test_covariance_rejects_invalid_matrix(matrix, message):
    with pytest.raises(cw.InputError, match=message):
        cw.Covariance(matrix, 10)


def test_edge_prior_frame_aligns_by_name_and_treats_0_and_1_as_constraints():
    edge_prior = pd.DataFrame(0.3, index=list("edcba"), columns=list("edcba"))
    edge_prior.loc["a", "b"] = edge_prior.loc["b", "a"] = 0
    edge_prior.loc["a", "e"] = edge_prior.loc["e", "a"] = 1
    expected = learn_exactly(FRAME, edge_prior=0.3, forbidden=[("a", "b")], required=[("a", "e")])
    np.testing.assert_allclose(
        learn_exactly(FRAME, edge_prior=edge_prior).edge_probabilities, expected.edge_probabilities
    )


@pytest.mark.parametrize(
    ("variable_count", "options", "hint"),
    [
        (17, {"method": "exact"}, 'method="auto"'),
        (40, {"method": "exact", "structure": "forest"}, 'structure="tree"'),
        (501, {"structure": "decomposable"}, 'structure="forest"'),
        (2001, {"structure": "tree"}, "variables are columns"),
    ],
)
def test_limit_error_names_alternative(variable_count, options, hint):
    with pytest.raises(cw.LimitError, match=hint):
        cw.learn(simulate_factor_table(variable_count, 20, seed=0), **options)
