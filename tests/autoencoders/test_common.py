"""What holds for every estimator of numeric data."""

import subprocess
import sys
import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import estimator_checks as checks
from threadpoolctl import threadpool_limits

import skae
from skae._solver import rows as _rows

NETWORKS = [
    skae.SparseAutoencoder(),
    skae.StackedAutoencoder(),
    skae.StackedAutoencoderClassifier(),
    skae.StackedAutoencoderRegressor(),
]
BOTTLENECK = skae.StackedAutoencoder((6, 2))
TOPK = skae.SparseAutoencoder(20, activation="topk", max_iter=20)
OTHERS = [
    skae.ShrunkDiscriminant(),
    skae.AdaptiveRidge(),
    skae.TwoStageClassifier(),
    skae.SpeakerScaler(),
]


@pytest.fixture(params=[*NETWORKS, BOTTLENECK], ids=repr)
def network(request):
    model = clone(request.param).set_params(random_state=0, max_iter=25)
    if request.param is BOTTLENECK:
        return model.set_params(fine_tune_iter=25)
    if hasattr(model, "bottleneck"):
        model.set_params(bottleneck=False, fine_tune_iter=0)
    size = "n_components" if hasattr(model, "n_components") else "hidden_layer_sizes"
    return model.set_params(**{size: 8 if size == "n_components" else (8, 6)})


def output(model, X):
    method = next(x for x in ("predict_proba", "predict", "transform") if hasattr(model, x))
    return getattr(model, method)(X)


@pytest.mark.filterwarnings("ignore::UserWarning")  # the checks fit on noise, and on one row
@checks.parametrize_with_checks([NETWORKS[2], *OTHERS])
def test_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@checks.parametrize_with_checks([*NETWORKS[:2], NETWORKS[3], TOPK])
def test_scikit_learn_on_the_other_networks(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator", NETWORKS + OTHERS, ids=repr)
def test_the_checks_that_check_estimator_leaves_out(estimator):
    """They are about names and containers, so a few iterations do."""
    limits = {"max_iter", "fine_tune_iter"} & set(estimator.get_params())
    estimator = clone(estimator).set_params(**dict.fromkeys(limits, 3))
    extra = [checks.check_dataframe_column_names_consistency]
    if hasattr(estimator, "transform"):
        extra += [
            checks.check_get_feature_names_out_error,
            checks.check_transformer_get_feature_names_out,
            checks.check_transformer_get_feature_names_out_pandas,
            checks.check_set_output_transform,
            checks.check_set_output_transform_pandas,
            checks.check_global_output_transform_pandas,
        ]
    for check in extra:
        check(type(estimator).__name__, estimator)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_weights_equal_repeated_rows_in_any_order(network, wine, noise):
    X, y = wine
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 4, len(y))
    rows = rng.permutation(np.repeat(np.arange(len(y)), counts))
    weighted = clone(network.set_params(noise=noise)).fit(X, y, sample_weight=counts)
    assert_array_equal(output(weighted, X), output(network.fit(X[rows], y[rows]), X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("shape", [(300, 600), (2500, 600)], ids=["one block", "four blocks"])
def test_the_number_of_threads_does_not_change_the_model(network, shape):
    X, y, outputs = np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 3, []
    network.set_params(noise=0.2 * (len(y) > 300), max_iter=10)
    for n_threads in (1, 3):
        with threadpool_limits(n_threads):
            outputs.append(output(network.fit(X, y), X))
    assert_array_equal(*outputs)


def test_the_seed_decides_the_model(network, wine):
    first, again, other = (
        output(network.set_params(random_state=seed).fit(*wine), wine[0]) for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("factor", [2.0**-900, 2.0**900])
def test_tiny_huge_and_constant_columns_change_nothing(network, wine, factor):
    X, y = wine
    plain = clone(network).fit(X, y).score(X, y)
    extreme = np.column_stack([X * factor, np.full(len(X), 0.1), np.full(len(X), 1e200)])
    if hasattr(network, "inverse_transform"):  # its score is a mean over the columns
        plain *= X.shape[1] / extreme.shape[1]
    assert network.fit(extreme, y).score(extreme, y) == pytest.approx(plain, abs=0.08)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sparsity_proportion", 0),
        ("sparsity_proportion", 1),
        ("sparsity_weight", np.nan),
        ("alpha", -1),
        ("alpha", True),
        ("max_iter", 2.5),
        ("tol", np.inf),
        ("noise", 1),
        ("noise_type", "salt"),
        ("activation", "linear"),
        ("scaling", "standard"),
        ("tied_weights", "yes"),
    ],
)
def test_a_wrong_parameter_is_named(network, wine, name, value):
    with pytest.raises(ValueError, match=name):
        network.set_params(**{name: value}).fit(*wine)


def test_failed_fits_say_so(network, wine):
    X, y = wine
    with pytest.warns(ConvergenceWarning, match="learned nothing|collapsed"):
        clone(network).fit(np.ones_like(X), y)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        clone(network).set_params(max_iter=1).fit(X, y)
    with np.errstate(all="ignore"), pytest.raises(ValueError, match=r"not finite|too large"):
        clone(network).set_params(scaling=None).fit(X * 1e200, y)


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failed_fit_leaves_the_model_as_it_was(network, wine, failure, monkeypatch):
    X, y = wine
    unfitted, before = clone(network), network.fit(X, y).score(X, y)
    monkeypatch.setattr("skae._solver.optimize.minimize", Mock(side_effect=failure))
    for model in (network, unfitted):
        with pytest.raises(failure):
            model.fit(X[:, :5], y + 10)
    assert network.score(X, y) == before
    assert vars(unfitted) == vars(clone(network))


@pytest.mark.parametrize(("name", "value"), [("activation", "satlin"), ("scaling", "minmax")])
@pytest.mark.parametrize("network", [x for x in NETWORKS if hasattr(x, "warm_start")], ids=repr)
def test_a_warm_start_refuses_what_it_would_ignore(network, wine, name, value):
    model = clone(network).set_params(max_iter=20, random_state=0).fit(*wine)
    with pytest.raises(ValueError, match=f"warm_start.*{name}"):
        model.set_params(warm_start=True, **{name: value}).fit(*wine)


def test_it_knows_its_training_rows(network, wine, tmp_path):
    X, y = wine
    used = np.arange(len(X)) % 3 > 0
    skae.save(network.fit(X, y, sample_weight=used), tmp_path / "model.skae")
    assert_array_equal(skae.load(tmp_path / "model.skae").has_seen(X.astype(np.float32)), used)
    assert not network.has_seen(X + np.eye(13)[3]).any()


def test_one_row_is_checked_and_answered_like_many(network, wine):
    X = wine[0]
    assert_allclose(output(network.fit(*wine), X[:1]), output(network, X)[:1])
    for row, message in (
        (X[:1] * np.nan, r"NaN.*make_pipeline\(KNNImputer"),
        (X[:1, :5], "5 features"),
    ):
        with pytest.raises(ValueError, match=message):
            output(network, row)


def test_verbose_shows_progress(network, wine, capsys):
    network.fit(*wine)
    assert not capsys.readouterr().out
    network.set_params(verbose=True).fit(*wine)
    assert "iteration 10/25" in capsys.readouterr().out


def test_sparse_input_gives_the_dense_model(network, digits):
    X, y = digits[0][:300], digits[1][:300]
    from_sparse = clone(network).fit(sparse.coo_array(X), y)
    assert_allclose(output(from_sparse, sparse.csr_matrix(X)), output(network.fit(X, y), X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", ["sparse", "memmap"])
def test_large_input_is_never_copied_whole(network, kind, tmp_path, monkeypatch):
    monkeypatch.setattr(_rows, "_BLOCK_VALUES", 1 << 15)
    monkeypatch.setattr(_rows, "_RESIDENT_VALUES", 1 << 17)
    X = sparse.random_array((8000, 400), density=0.01, format="csr", dtype=np.float32, rng=0)
    if kind == "memmap":
        np.save(tmp_path / "X.npy", X.toarray())
        X = np.load(tmp_path / "X.npy", mmap_mode="r")
    network.set_params(max_iter=2, **dict.fromkeys({"fine_tune_iter"} & set(vars(network)), 2))
    tracemalloc.start()
    output(network.fit(X, np.arange(8000) % 3), X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000 * 400 * 4 / 3


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("from skae import StackedAutoencoderClassifier", "librosa matplotlib skae.audio"),
        ("import skae.audio", "librosa matplotlib torch skae._solver"),
        ("import skae.cli", "numpy sklearn"),
    ],
)
def test_imports_stay_apart(statement, absent):
    code = f"import sys; {statement}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(absent.split()) & set(loaded)
