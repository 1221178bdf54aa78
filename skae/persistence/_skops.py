"""Reads what skops wrote: all of format 1, and the rare values of format 2.

skops takes seconds to import, and no later format needs it.
"""

import io
import json
import zipfile
from collections.abc import Sequence
from typing import Any

import skops.io

from skae.persistence._document import put_together, take_apart
from skae.persistence._names import UntrustedError, find_declaration

#: The private modules of skae 0.1. Each class comes after the public one that imports it.
_NAMES = {
    "skae._autoencoder.SparseAutoencoder": "skae.SparseAutoencoder",
    "skae._stacked.StackedAutoencoder": "skae.StackedAutoencoder",
    "skae._classifier.StackedAutoencoderClassifier": "skae.StackedAutoencoderClassifier",
    "skae._regressor.StackedAutoencoderRegressor": "skae.StackedAutoencoderRegressor",
    "skae._two_stage.TwoStageClassifier": "skae.TwoStageClassifier",
    "skae._speaker_scaler.SpeakerScaler": "skae.SpeakerScaler",
    "skae._speaker_model.SpeakerModel": "SpeakerModel",
    "skae._network.Layer": "skae.Layer",
    "skae._scaling.Scaler": "Scaler",
    "skae.audio._acoustic.AcousticFeatures": "skae.audio.AcousticFeatures",
    "skae.audio._embedding.SpeechEmbedding": "skae.audio.SpeechEmbedding",
    "skae.audio._log_mel.LogMelPatch": "skae.audio.LogMelPatch",
}
#: What else format 1 could hold, besides the estimators, arrays and containers that skops trusts.
_IN_FORMAT_1 = [
    "numpy.dtype",
    "sklearn.metrics._classification.accuracy_score",
    "sklearn.metrics._classification.balanced_accuracy_score",
    "sklearn.metrics._classification.f1_score",
    "sklearn.metrics._classification.recall_score",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._split.GroupKFold",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.LeaveOneGroupOut",
    "sklearn.model_selection._split.StratifiedGroupKFold",
    "sklearn.model_selection._split.StratifiedKFold",
]
#: What format 2 could hold, besides what skops itself trusts.
_IN_FORMAT_2 = [
    *(f"numpy.{name}" for name in "clip dtype max mean median min nan_to_num std sum".split()),
    *(
        f"scipy.sparse._{form}.{form}_{kind}"
        for form in ("csr", "csc")
        for kind in ("array", "matrix")
    ),
    *(f"builtins.{name}" for name in ("object", "max", "min")),
]


def load_skops(content: bytes, trusted: Sequence[str] = _IN_FORMAT_2) -> Any:
    if foreign := set(skops.io.get_untrusted_types(data=content)) - set(trusted):
        raise UntrustedError(*sorted(foreign))
    return skops.io.loads(content, trusted=list(trusted))


def migrate(payload: bytes) -> Any:
    """Build today's classes with their old attributes, then let each declaration upgrade them."""
    classes = {old: find_declaration(name).cls for old, name in _NAMES.items()}

    def move(node: dict[str, Any]) -> dict[str, Any]:
        cls = classes.get(f"{node.get('__module__')}.{node.get('__class__')}")
        return node | {"__module__": cls.__module__, "__class__": cls.__name__} if cls else node

    moved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(payload)) as old, zipfile.ZipFile(moved, "w") as new:
        for member in old.infolist():
            if member.compress_type != zipfile.ZIP_STORED:  # it would get past the limit on size
                raise ValueError("it was not written by skae")
            content: bytes | str = old.read(member)
            if member.filename == "schema.json":
                content = json.dumps(json.loads(content, object_hook=move))
            new.writestr(member.filename, content)

    ours = [f"{cls.__module__}.{cls.__name__}" for cls in classes.values()]
    model = load_skops(moved.getvalue(), _IN_FORMAT_1 + ours)
    return put_together(take_apart(model), format_version=1)
