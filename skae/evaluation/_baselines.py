"""Simpler models that a result should beat, on the same features and folds."""

from typing import Any

from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skae._speaker_scaler import SpeakerScaler


def make_baselines(features: Any, scale_speakers: bool) -> dict[str, Any]:
    def scaled(classifier: Any) -> Any:
        first = SpeakerScaler() if scale_speakers else SimpleImputer(keep_empty_features=True)
        return make_pipeline(
            first, StandardScaler(with_mean=not sparse.issparse(features)), classifier
        )

    # The best C falls as standardised columns are added: about 0.02 for a thousand.
    strength = min(1.0, 20 / features.shape[1])
    return {
        "majority": DummyClassifier(),
        "logistic regression": scaled(
            LogisticRegression(C=strength, class_weight="balanced", max_iter=1000)
        ),
        "SVM": scaled(SVC(C=10, class_weight="balanced")),
    }
