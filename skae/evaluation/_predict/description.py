"""What was fitted in a fold, as plain data from which a report can write its methods."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from skae._utils.composition import parts, steps_of
from skae.audio import ClipTransformer, SpeechEmbedding
from skae.autoencoders import StackedAutoencoderClassifier
from skae.evaluation._predict.networks import Network
from skae.speech import DenoisedFeatures, SpeakerScaler, TwoStageClassifier, transformers_of

#: Its "kind", the "name" of its class, and the facts that such a kind has.
Step = dict[str, Any]


def describe(steps: Sequence[BaseEstimator]) -> list[Step]:
    """Of an estimator that is not skae's, only its name and those of its parts are known."""
    *before, last = steps
    found = [x for step in before for x in _describe(step, "transformer")]
    return [*found, *_describe(last, "predictor")]


def _describe(step: BaseEstimator, role: str) -> Iterator[Step]:
    name = type(step).__name__
    if isinstance(step, ClipTransformer | DenoisedFeatures):
        yield from _measuring(step)
    elif isinstance(step, SpeakerScaler):
        yield {"kind": "speaker scaling", "name": name}
    elif isinstance(step, Network):
        yield {"kind": "network", "name": name, **_network(step), **_answer(step)}
    elif isinstance(step, TwoStageClassifier):
        stages = step.category_estimator_, *step.label_estimators_
        first, *second = (describe(steps_of(stage)) for stage in stages)
        facts = {"routing": step.routing, "category": first, "labels": second}
        yield {"kind": "two stages", "name": name, "sharing": step.sharing_, **facts}
    elif role == "transformer" and len(within := steps_of(step)) > 1:
        yield from (x for inner in within for x in _describe(inner, role))
    else:
        _, *inside = parts(step)
        measuring = [x for x in inside if isinstance(x, ClipTransformer | DenoisedFeatures)]
        denoised = [x.transformer for x in measuring if isinstance(x, DenoisedFeatures)]
        yield from (x for part in measuring if part not in denoised for x in _measuring(part))
        names = list(dict.fromkeys(type(part).__name__ for part in inside))
        yield {"kind": role, "name": name, "parts": names}


def _measuring(step: ClipTransformer | DenoisedFeatures) -> Iterator[Step]:
    """It is not fitted if it is a parameter of an estimator that fits clones of it."""
    transformer = getattr(step, "transformer_", None) or transformers_of(step)[0]
    is_embedding = isinstance(transformer, SpeechEmbedding)
    yield {
        "kind": "features",
        "name": type(transformer).__name__,
        "count": len(getattr(transformer, "feature_names_", ())) or None,
        "speech_model": str(transformer.get_params()["model"]) if is_embedding else None,
        "revision": getattr(transformer, "revision_", None),
        "layers": getattr(transformer, "layers_", None),
    }
    if isinstance(step, DenoisedFeatures) and step.n_copies:
        yield {"kind": "denoiser", "name": type(step).__name__, "n_copies": int(step.n_copies)}


def _network(model: Network) -> Step:
    layers = [
        {
            "sparsity_proportion": float(x.sparsity_proportion),
            "sparsity_weight": "auto" if x.sparsity_weight == "auto" else float(x.sparsity_weight),
            "noise": float(x.noise),
            "noise_type": str(x.noise_type),
            "max_iter": int(x.max_iter),
        }
        for x in model.autoencoders_
    ]
    is_fine_tuned = "fine-tuning" in model.loss_history_
    return {
        "sizes": [len(layer.bias) for layer in model.network_[:-1]],
        "activations": [str(layer.activation) for layer in model.network_[:-1]],
        "is_imported": not model.loss_history_,
        "came_pretrained": model.pretrained is not None,
        "autoencoders": layers,
        "fine_tune_iter": int(model.fine_tune_iter) if is_fine_tuned else 0,
        "n_ramps": len(model.ramps_),
        "n_decays": len(model.decay_path_.get("alpha", ())),
        "fine_tune_sparsity": bool(model.fine_tune_sparsity),
        "fine_tune_noise": float(np.ravel(model.noise)[:1].sum()),
    }


def _answer(model: Network) -> Step:
    linear = model.linear_model_
    facts: Step = {
        "linear_model": None if linear is None else type(linear).__name__,
        "guidance": float(model.guidance_),
    }
    if not isinstance(model, StackedAutoencoderClassifier):
        return facts | {"output": "linear"}
    weights = model.class_weight
    if isinstance(weights, dict):
        weights = {str(label): float(weight) for label, weight in weights.items()}
    return facts | {
        "output": "softmax",
        "class_weight": weights,
        "label_smoothing": float(model.label_smoothing),
        "fall_back": bool(model.fall_back) and model.familiarity_ is not None,
    }
