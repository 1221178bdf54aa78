"""Write one small model of every kind to a new folder, with what it predicts.

When a format is released, run: python tests/make_stored.py tests/persistence/stored/format-N
Never write a format's files again: they stand for those that users have. All data is synthetic.
"""

import json
import sys
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import loguniform
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from stored_inputs import INPUTS, LABELS, SPEAKERS, outputs, table, vowels, with_ids

import skae
from skae import matlab
from skae.audio import AcousticFeatures, LogMelPatch, SpeechEmbedding


def classifier(**options):
    return skae.StackedAutoencoderClassifier((4, 3), random_state=0, **options)


def table_models():
    X, y = table(0), LABELS
    yield "sparse", skae.SparseAutoencoder(3, tied_weights=True, random_state=0).fit(X)
    topk = skae.SparseAutoencoder(8, activation="topk", sparsity_proportion=0.25, random_state=0)
    yield "topk", topk.fit(X)
    seed = np.random.RandomState(0)
    stack = skae.StackedAutoencoder((4, 2), fine_tune_iter=5, random_state=seed).fit(X)
    yield "stacked", stack
    yield "classifier", classifier(class_weight={"low": 2}, memory="memory").fit(X, y)
    yield "regressor", skae.StackedAutoencoderRegressor(4, random_state=0).fit(X, X[:, :2] ** 2)
    for name, start in (("pretrained", stack), ("frozen", FrozenEstimator(stack))):
        yield name, skae.StackedAutoencoderClassifier(pretrained=start, random_state=0).fit(X, y)

    pipeline = make_pipeline(StandardScaler(), PCA(4), classifier(), memory="memory")
    grid = {"stackedautoencoderclassifier": [classifier(sparsity_weight=0), SVC(C=1e-3)]}
    search = GridSearchCV(pipeline, grid, cv=GroupKFold(2), scoring="balanced_accuracy")
    yield "search", search.fit(X, y, groups=SPEAKERS)

    chances = {"alpha": loguniform(1e-3, 1e-1), "max_iter": range(20, 30)}
    options = {"n_iter": 2, "cv": ShuffleSplit(2, test_size=6, random_state=0), "random_state": 0}
    yield (
        "random-search",
        RandomizedSearchCV(classifier(), chances, scoring="neg_log_loss", **options).fit(X, y),
    )
    yield "unlabelled", classifier().fit(X, y, X_unlabelled=table(2))

    yield "discriminant", skae.ShrunkDiscriminant().fit(X, y)
    yield "detector", skae.AutoencoderOutlierDetector(random_state=0).fit(X)
    yield "ridge", skae.AdaptiveRidge().fit(X, X[:, :2] ** 2)
    columns = make_column_transformer((SimpleImputer(), pd.Index([0, 2, 4])))
    boosting = GradientBoostingClassifier(n_estimators=2, random_state=0)
    yield "columns", make_pipeline(columns, boosting).fit(X, y)
    yield "sparse-rows", KNeighborsClassifier(3).fit(sparse.csr_array(X), y)

    first = matlab.train_autoencoder(X, 4, MaxEpochs=20)
    second = matlab.train_autoencoder(first.encode(X), 3, MaxEpochs=20)
    softmax = matlab.train_softmax_layer(second.encode(first.encode(X)), y, MaxEpochs=20)
    yield "matlab-encoders", matlab.stack(first, second)
    yield "matlab-stack", matlab.stack(first, second, softmax)


def speech_models():
    clips, y = vowels(0), LABELS
    pairs, patch = with_ids(clips, SPEAKERS), LogMelPatch(6, 2)
    narrow = skae.StackedAutoencoderClassifier(2, random_state=0)
    level = skae.make_speech_model(AcousticFeatures(use_level=True), narrow, denoise=False)
    yield "acoustic", "clips", level.fit(clips, y)
    yield "denoised", "clips", skae.make_speech_model(patch, classifier()).fit(clips, y)
    union = make_union(LogMelPatch(6, 2), LogMelPatch(3, 1))
    yield "union", "clips", make_pipeline(union, PCA(4), classifier()).fit(clips, y)
    embedding = skae.make_speech_model(
        SpeechEmbedding("openai/whisper-tiny", layers=2), narrow, denoise=False
    )
    yield "embedding", "clips", embedding.fit(clips, y)

    enrolled = skae.make_speech_model(patch, classifier(), scale_speakers=True).fit(pairs, y)
    known = enrolled[0].transform(with_ids(vowels(2)[:6], "new"))
    enrolled["speakers"].enroll(known)
    yield "enrolled", "pairs", enrolled
    stages = skae.make_speech_model(patch, classifier(), two_stage=True, scale_speakers=True)
    yield "two-stage", "pairs", stages.fit(pairs, y, classifier__categories=SPEAKERS // 2)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, expected = Path(sys.argv[1]), {}
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        models = [*((name, "table", model) for name, model in table_models()), *speech_models()]
    for name, kind, model in models:
        skae.save(model, folder / f"{name}.skae", share_speakers=True)
        expected[name] = {"input": kind, "outputs": outputs(model, INPUTS[kind]())}
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in expected.items())
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
