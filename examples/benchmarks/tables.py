"""The classifier and the regressor on real tables, with their defaults, against four peers.

    python examples/benchmarks/tables.py [classes] [wide] [ratings]

The tables are those in `tables/` of the folder that SKAE_TEST_DATA names. Each is a CSV file whose
last column is "target". Categories become one column a value, and a gap gets the median.
"""

import sys
import time
import warnings
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from data import FOLDER
from scipy.stats import gmean
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skae import StackedAutoencoderClassifier, StackedAutoencoderRegressor

#: Added to each error, so that a table that all but solves itself cannot rule the mean.
FLOOR = 0.01


def folds(path):
    """Three shuffled folds, or over 1,500 rows the first alone."""
    table = pd.read_csv(path)
    y = table.pop("target").to_numpy()
    X = pd.get_dummies(table).to_numpy(float)
    splitter = (KFold if y.dtype.kind in "if" else StratifiedKFold)(3, shuffle=True, random_state=0)
    for train, test in islice(splitter.split(X, y), 1 if len(y) > 1500 else 3):
        filled = SimpleImputer(strategy="median").fit(X[train]).transform(X)
        yield filled[train], y[train], filled[test], y[test]


def peers(kind):
    def standardised(model):
        return make_pipeline(StandardScaler(), model)

    if kind == "ratings":
        mlp = TransformedTargetRegressor(
            MLPRegressor(hidden_layer_sizes=(100, 50), random_state=0), transformer=StandardScaler()
        )
        return {
            "linear": standardised(RidgeCV()),
            "MLP": standardised(mlp),
            "forest": ensemble.RandomForestRegressor(random_state=0),
            "boosting": ensemble.HistGradientBoostingRegressor(random_state=0),
        }
    models = {
        "linear": standardised(LogisticRegression(max_iter=1000)),
        "MLP": standardised(MLPClassifier((100, 50), random_state=0)),
        "forest": ensemble.RandomForestClassifier(random_state=0),
    }
    if kind != "wide":
        models["boosting"] = ensemble.HistGradientBoostingClassifier(random_state=0)
    return models


def ours(kind):
    if kind == "ratings":
        return {"skae": StackedAutoencoderRegressor(random_state=0)}
    return {
        "skae": StackedAutoencoderClassifier(class_weight=None, random_state=0),
        "skae, balanced": StackedAutoencoderClassifier(random_state=0),
    }


def measure(model, parts):
    """The share of wrong labels, or the RMSE over the target's deviation; and seconds a fit."""
    errors, seconds = [], []
    for X, y, X_test, y_test in parts:
        started = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):  # that a peer has not converged
            fitted = clone(model).fit(X, y)
        seconds.append(time.perf_counter() - started)
        predicted = fitted.predict(X_test)
        if is_classifier(model):
            errors.append(np.mean(predicted != y_test))
        else:
            errors.append(np.sqrt(np.mean((predicted - y_test) ** 2)) / y_test.std())
    return FLOOR + np.mean(errors), np.mean(seconds)


def compare(kind):
    models, errors, seconds = ours(kind) | peers(kind), {}, {}
    for path in sorted(Path(FOLDER, "tables", kind).glob("*.csv*")):
        parts, name = list(folds(path)), path.name.split(".csv")[0]
        errors[name], seconds[name] = zip(
            *(measure(x, parts) for x in models.values()), strict=True
        )
    errors, seconds = (pd.DataFrame(x, list(models)).T for x in (errors, seconds))
    to_best = errors.div(errors[list(peers(kind))].min(axis=1), axis=0)
    summary = {
        "against the MLP": errors.div(errors["MLP"], axis=0).apply(gmean),
        "against the best peer": to_best.apply(gmean),
        "the worst table": to_best.max(),
        "time, in the MLP's": seconds.div(seconds["MLP"], axis=0).apply(gmean),
    }
    tables = errors.round(3), pd.DataFrame(summary).round(2)
    print(f"\n{kind}", *(table.to_string() for table in tables), sep="\n", flush=True)


if __name__ == "__main__":
    if not FOLDER:
        sys.exit("Set SKAE_TEST_DATA to a folder that has the tables.")
    for kind in sys.argv[1:] or ("classes", "wide", "ratings"):
        compare(kind)
