import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import zipfile
from collections import OrderedDict, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from joblib import Memory
from numpy.testing import assert_array_equal
from scipy import sparse, special
from scipy.stats import loguniform
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import FeatureAgglomeration
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import fetch_openml
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, ShuffleSplit, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from stored_inputs import outputs

import skae
from skae.persistence._trees import build_tree


@pytest.fixture
def saved(wine, tmp_path):
    skae.save(skae.SparseAutoencoder(2, random_state=0).fit(wine[0]), tmp_path / "model.skae")
    return tmp_path / "model.skae"


def classifier(**options):
    return skae.StackedAutoencoderClassifier(4, random_state=0, **options)


def again(model, tmp_path):
    skae.save(model, tmp_path / "model.skae")
    return skae.load(tmp_path / "model.skae")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0.5, 0.1, 1e300, 1e-300, np.nan])
def test_an_array_comes_back_exactly_whether_or_not_single_precision_holds_it(value, tmp_path):
    scaler = StandardScaler().fit(np.eye(2))
    scaler.mean_ = scaler.var_ = np.array([1, value])
    loaded = again(scaler, tmp_path)
    assert_array_equal(loaded.mean_, [1.0, value], strict=True)
    assert loaded.mean_ is loaded.var_


@pytest.mark.parametrize(
    "model",
    [
        skae.StackedAutoencoder((4, 2), random_state=np.random.RandomState(0)),
        skae.StackedAutoencoderRegressor(4),
        make_pipeline(StandardScaler(), SelectKBest(k=5), classifier(class_weight={0: 2})),
        make_pipeline(FunctionTransformer(np.log1p), FeatureAgglomeration(5), classifier()),
        make_pipeline(make_column_transformer((PCA(2), slice(5)), ("drop", [6])), classifier()),
        make_pipeline(skae.SparseAutoencoder(4), RandomForestClassifier(3)),
        CalibratedClassifierCV(classifier(), cv=2),
        CalibratedClassifierCV(classifier(), cv=2, method="isotonic"),
        VotingClassifier([("ours", classifier()), ("svm", SVC())]),
        make_pipeline(skae.SparseAutoencoder(4), KNeighborsClassifier()),
        GradientBoostingClassifier(n_estimators=2),
        GradientBoostingRegressor(loss="quantile", n_estimators=2),
        make_pipeline(SimpleImputer(), StandardScaler(), SGDClassifier()),
        RandomizedSearchCV(
            classifier(),
            {"alpha": loguniform(1e-3, 1e-1), "max_iter": range(20, 30)},
            n_iter=2,
            cv=ShuffleSplit(2),
            scoring="neg_log_loss",
        ),
        GridSearchCV(
            make_pipeline(classifier()),
            {"stackedautoencoderclassifier": [classifier(), SVC()]},
            cv=list(StratifiedKFold(2).split(range(178), np.arange(178) // 60)),
            scoring=make_scorer(f1_score, average="macro"),
        ),
    ],
    ids=lambda model: "-".join(
        type(x).__name__ for x in dict(getattr(model, "steps", {0: model})).values()
    ),
)
def test_ordinary_models_come_back_the_same(model, wine, tmp_path):
    model = clone(model).fit(*wine)
    loaded = again(model, tmp_path)
    assert outputs(loaded, wine[0]) == outputs(model, wine[0]) != {}
    assert loaded.get_params().keys() == model.get_params().keys()
    if hasattr(model, "cv_results_"):
        assert loaded.score(*wine) == model.score(*wine)
        assert repr(loaded.cv_results_["params"]) == repr(model.cv_results_["params"])
        assert loaded.fit(*wine).best_score_ is not None


TABLE = pd.DataFrame({"age": [4.0, 6, 11], "words": [30, 5, 8], "site": ["a", "b", "a"]})


@pytest.mark.parametrize(
    "columns",
    [
        TABLE.columns[:2],
        TABLE.columns[:2].values,
        TABLE.columns[:2].to_series(),
        TABLE.dtypes != "str",
        pd.RangeIndex(2),
        make_column_selector(dtype_include=np.number),
        make_column_selector("age|words", dtype_include=[float, "int"], dtype_exclude=bool),
    ],
    ids=lambda columns: type(columns).__name__,
)
def test_columns_may_be_chosen_in_any_way(columns, tmp_path):
    model = make_column_transformer((StandardScaler(), columns), (OneHotEncoder(), ["site"]))
    expected = model.fit_transform(TABLE)
    loaded = again(model, tmp_path)
    assert expected.shape == (3, 4)
    assert_array_equal(loaded.transform(TABLE), expected)
    assert_array_equal(clone(loaded).fit_transform(TABLE), expected)


@pytest.mark.parametrize(
    "value",
    [
        *(np.float32, np.dtype(">i2"), np.dtype(object), np.abs, special.expit, pd.NA, b"\0\xff"),
        OrderedDict(b=1, a=2),
        defaultdict(list, a=[1]),
        pd.Index(["a", "b"], dtype=object, name="columns"),
    ],
    ids=repr,
)
def test_a_parameter_comes_back_as_it_was(value, tmp_path):
    loaded = again(FunctionTransformer(kw_args={"value": value}), tmp_path).kw_args["value"]
    assert (type(loaded), repr(loaded)) == (type(value), repr(value))


def test_a_sparse_matrix_comes_back_unless_it_points_outside_itself(wine, tmp_path):
    model = SVC().fit(X := sparse.csr_array(wine[0]), wine[1])
    assert_array_equal(again(model, tmp_path).decision_function(X), model.decision_function(X))
    model.support_vectors_.indices[0] = X.shape[1]
    with pytest.raises(ValueError, match="indices must be < 13"):
        again(model, tmp_path)


def test_what_format_2_left_to_skops_is_read_and_then_saved_without_it(tmp_path):
    state = {"func": {"other": 0}, "kw_args": {"dict": [["dtype", {"other": 1}]]}}
    root = {"class": "sklearn.preprocessing.FunctionTransformer", "id": 0, "state": state}
    with zipfile.ZipFile(tmp_path / "old.skae", "w") as archive:
        archive.writestr("skae.json", json.dumps({"format_version": 2, "arrays": 0}))
        archive.writestr("model.json", json.dumps(root))
        archive.writestr("others.skops", skops.io.dumps([np.sqrt, np.float32]))
    roots = again(skae.load(tmp_path / "old.skae"), tmp_path).transform([[4, 9]])
    assert_array_equal(roots, np.array([[2, 3]], np.float32), strict=True)
    assert zipfile.ZipFile(tmp_path / "model.skae").namelist() == ["skae.json", "model.json"]


def test_requests_and_the_kind_of_output_are_kept(wine, tmp_path):
    with config_context(enable_metadata_routing=True):
        encoder = skae.SparseAutoencoder(3).set_fit_request(sample_weight="trust")
        loaded = again(encoder.set_output(transform="pandas").fit(wine[0]), tmp_path)
        assert loaded.get_metadata_routing().consumes("fit", ["trust"]) == {"trust"}
    assert isinstance(loaded.transform(wine[0]), pd.DataFrame)


def test_no_memory_folder_is_stored(wine, tmp_path):
    folder = str(tmp_path / "private folder")
    pipeline = make_pipeline(
        PCA(3), classifier(memory=folder), memory=Memory(Path(folder), verbose=0)
    )
    search = GridSearchCV(pipeline, {"pca__n_components": [4]}, cv=2).fit(*wine)
    loaded = again(search, tmp_path)
    for found in (loaded.estimator, loaded.best_estimator_):
        assert found.memory is found[-1].memory is None
    assert search.best_estimator_[-1].memory == folder
    assert b"private folder" not in zipfile.ZipFile(tmp_path / "model.skae").read("model.json")


def test_a_file_names_no_private_module_and_loads_without_the_slow_libraries(wine, tmp_path):
    again(make_pipeline(SimpleImputer(), StandardScaler(), classifier()).fit(*wine), tmp_path)
    names = re.findall(
        rb'"class": "(.*?)"', zipfile.ZipFile(tmp_path / "model.skae").read("model.json")
    )
    assert b"sklearn.preprocessing.StandardScaler" in names
    assert not any(b"._" in name for name in names)
    code = "import sys, skae; skae.load('model.skae'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"skops", "skae.audio", "sklearn.ensemble"} & set(modules)


def rewrite(path, **members):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in content.items():
            archive.writestr(name, members.get(name.split(".")[0], data))


def test_damaged_and_foreign_files(saved):
    whole = saved.read_bytes()
    flipped = whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]
    for content in (b"", whole[: len(whole) // 2], flipped, pickle.dumps(1), skops.io.dumps(1)):
        saved.write_bytes(content)
        with pytest.raises(ValueError, match=r"model\.skae: it is not a skae model file, or"):
            skae.load(saved)


def test_a_newer_file(saved):
    rewrite(saved, skae=json.dumps({"format_version": 90, "skae": "9.0"}))
    with pytest.raises(ValueError, match=r"newer skae \(9.0\)"):
        skae.load(saved)


class Mine(skae.SparseAutoencoder):
    pass


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (FunctionTransformer(os.path.basename), "basename"),
        (FunctionTransformer(lambda X: X), "<lambda>"),
        (FunctionTransformer(fetch_openml), "fetch_openml"),
        (make_pipeline(Mine(2)), "Mine"),
        (FunctionTransformer(kw_args={"sites": pd.Series(["a"], dtype="category")}), "Series"),
        (HistGradientBoostingClassifier(max_iter=1), "TreePredictor"),
    ],
)
def test_what_could_not_be_loaded_is_named_and_not_saved(saved, wine, model, name):
    before = saved.read_bytes()
    with pytest.raises(ValueError, match=rf"{name}.*Nothing was written"):
        skae.save(model.fit(*wine), saved)
    assert saved.read_bytes() == before


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"name": "os.getcwd"}, "os.getcwd, which skae does not trust"),
        ({"name": "sklearn.datasets.fetch_openml"}, "fetch_openml, which skae does not trust"),
        ({"name": "sklearn.pipeline.deepcopy"}, "deepcopy, which skae does not trust"),
        ({"class": "pathlib.Path", "id": 0, "state": {}}, "pathlib.Path, which this release"),
        ({"class": "skae.save", "id": 0, "state": {}}, "skae.save, which this release"),
        ({"class": "skae.Layer", "id": 0, "state": {"bias": 1}}, "lacks weights, activation"),
        ({"name": "numpy.load"}, "numpy.load, which skae does not trust"),
        ({"loss": ["pathlib", "Path"]}, "pathlib.Path is no loss"),
        ({"loss": ["sklearn.linear_model._sgd_fast", "time"]}, "time is no loss"),
        ({"distribution": ["norm_gen", [], {"dict": []}]}, "norm_gen"),
    ],
)
def test_only_models_are_built_from_a_file(saved, node, message):
    rewrite(saved, model=json.dumps(node))
    with pytest.raises(ValueError, match=message):
        skae.load(saved)


def test_format_1_is_no_way_around_that(tmp_path, wine):
    path = shutil.copy(Path(__file__).parent / "stored/format-1/sparse.skae", tmp_path)
    rewrite(path, model=skops.io.dumps(FunctionTransformer(os.path.basename).fit(wine[0])))
    with pytest.raises(ValueError, match=r"basename.*does not trust"):
        skae.load(path)


def test_a_tree_with_the_fields_of_a_newer_scikit_learn(wine):
    tree = DecisionTreeClassifier().fit(*wine).tree_
    _, shape, state = tree.__reduce__()
    names = state["nodes"].dtype.names
    nodes = np.zeros(
        tree.node_count, [*((x, state["nodes"].dtype[x]) for x in names), ("new", "i1")]
    )
    for name in names:
        nodes[name] = state["nodes"][name]
    X, counts = wine[0].astype(np.float32), np.full(13, -1)
    assert np.array_equal(
        build_tree((*shape, counts), state | {"nodes": nodes}).predict(X), tree.predict(X)
    )
    with pytest.raises(ValueError, match=r"categorical splits, which take scikit-learn 1\.10"):
        build_tree((*shape, counts + 4), state | {"nodes": nodes})


def test_a_tree_that_points_outside_itself(wine, tmp_path):
    model = DecisionTreeClassifier().fit(*wine)
    model.tree_.children_right[0] = model.tree_.node_count
    with pytest.raises(ValueError, match="points outside itself"):
        again(model, tmp_path)


def test_a_state_must_be_as_its_class_declares(wine, tmp_path):
    model = skae.SparseAutoencoder(2).fit(wine[0])
    model.note, model.forgotten_ = "my own", 1
    with pytest.raises(ValueError, match="SparseAutoencoder has the unknown forgotten_"):
        again(model, tmp_path)
    del model.forgotten_
    assert again(model, tmp_path).note == "my own"
    del model.scaler_
    with pytest.raises(ValueError, match="SparseAutoencoder lacks scaler_"):
        again(model, tmp_path)


def test_an_unfitted_model_is_refused(tmp_path):
    with pytest.raises(NotFittedError):
        skae.save(skae.SparseAutoencoder(), tmp_path / "model.skae")


def test_an_interrupted_write_leaves_the_old_file(saved, wine, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        skae.save(skae.SparseAutoencoder(3).fit(wine[0]), saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
