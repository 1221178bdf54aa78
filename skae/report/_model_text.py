"""The model in words, from the result's account of what was fitted in each fold."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Step = dict[str, Any]
#: A sentence with gaps, and one fit's values for them. A float is a share.
_Sentence = tuple[str, *tuple[str | float, ...]]
#: A sentence with gaps, and how many like it came before in the same fit.
_Key = tuple[str, int]

_LINEAR_MODELS = {
    "ShrunkDiscriminant": "a linear discriminant with a shrunk covariance",
    "AdaptiveRidge": "a ridge regression",
}


def model_name(folds: Sequence[Sequence[Step]]) -> str:
    names = {steps[-1]["name"] for steps in folds}
    return names.pop() if len(names) == 1 else "the model"


def describe_model(folds: Sequence[Sequence[Step]]) -> Iterator[str]:
    """Sentences that are true of every fold, or say of how many."""
    yield from _merged(folds, "folds").values()
    staged = [steps[-1] for steps in folds if steps[-1]["kind"] == "two stages"]
    if not staged:
        return
    first, second = [x["category"] for x in staged], [y for x in staged for y in x["labels"]]
    yield "The first stage was as follows."
    yield from _merged(first, "folds").values()
    yield "The second stages were as follows."
    yield from _merged([steps[:-1] for steps in second], "fits").values()
    said = _merged([steps[-1:] for steps in first], "folds")
    own = _merged([steps[-1:] for steps in second], "fits")
    if said.keys() <= own.keys():
        own = {key: text for key, text in own.items() if text != said.get(key)}
        yield f"Their classifier was like the first stage's{', except in this' * bool(own)}."
    yield from own.values()


def _merged(fits: Sequence[Sequence[Step]], unit: str) -> dict[_Key, str]:
    """Each sentence once, with all the values that the fits have for its gaps."""
    values: dict[_Key, list[Sequence[str | float]]] = {}
    order: list[_Key] = []
    for steps in fits:
        before: Counter[str] = Counter()
        at = 0
        for text, *own in (sentence for step in steps for sentence in _sentences(step)):
            key = text, before[text]
            before[text] += 1
            if key not in values:
                order.insert(at, key)
            values.setdefault(key, []).append(own)
            at = order.index(key) + 1
    merged = {}
    for key in order:
        gaps = [_alternatives(gap) for gap in zip(*values[key], strict=True)]
        text = key[0].format(*(words for words, _ in gaps))
        if any(differs for _, differs in gaps):
            text += f" (this differed between {unit})"
        if len(values[key]) < len(fits):
            text = f"in {len(values[key])} of the {len(fits)} {unit}, {text}"
        merged[key] = f"{text[0].upper()}{text[1:]}."
    return merged


def _alternatives(values: Sequence[Any]) -> tuple[str, bool]:
    """The words for one gap, and whether they give more than one value."""
    if isinstance(values[0], float):
        texts = list(dict.fromkeys(f"{100 * x:.0f}%" for x in (min(values), max(values))))
        return " to ".join(texts), len(texts) > 1
    if len(texts := list(dict.fromkeys(values))) == 1:
        return texts[0], False
    return " or ".join(f"({x})" if " " in x else x for x in texts), True


def _sentences(step: Step) -> Iterator[_Sentence]:
    name = step["name"]
    match step["kind"]:
        case "features":
            yield from _features(step)
        case "denoiser":
            yield (
                "a denoising autoencoder learnt, without labels, to restore these from {} copies "
                "of each training clip in synthetic rooms, noises and channels",
                str(step["n_copies"]),
            )
        case "speaker scaling":
            yield ("each speaker's features were normalised by their own unlabelled clips",)
        case "two stages":
            weighing = "weighted by its probability" if step["routing"] == "soft" else "if chosen"
            yield (
                "a first stage predicted the category, and each category's own second stage, "
                f"{weighing}, predicted the label",
            )
            if step["sharing"]:
                yield (
                    "a second stage also learnt from the other categories' rows, at {} of the "
                    "weight of its own",
                    step["sharing"],
                )
        case "network":
            yield from _network(step)
            yield from _answer(step)
        case role:
            does = "predictions came from" if role == "predictor" else "features passed through"
            parts = f", built on {_listed(step['parts'])}" if step["parts"] else ""
            yield (f"the {does} {_a(name)}{parts}",)


def _features(step: Step) -> Iterator[_Sentence]:
    yield (
        "each recording was mixed to one channel, resampled to 16 kHz, trimmed and described by "
        f"{{}} ({step['name']})",
        f"{step['count']:,} features" if step["count"] else "features",
    )
    if model := step["speech_model"]:
        source = " (Whisper; Radford et al., 2023)" * ("whisper" in model.lower())
        yield (
            "these were hidden states, averaged over time, from {} of the pretrained speech model "
            f"{{}}{source}",
            f"encoder layer{'s' * (len(step['layers']) > 1)} {_listed(step['layers'])}"
            if step["layers"]
            else "the encoder",
            f"{model} at {step['revision']}" if step["revision"] else model,
        )


def _network(step: Step) -> Iterator[_Sentence]:
    name, output, layers = step["name"], step["output"], step["autoencoders"]
    is_pretrained = any(x["max_iter"] for x in layers)
    keeps_sparsity = step["fine_tune_iter"] and step["fine_tune_sparsity"]
    is_sparse = any(x["sparsity_weight"] and (x["max_iter"] or keeps_sparsity) for x in layers)
    if step["sizes"]:
        kind = "feed-forward network"
        if is_pretrained:
            kind = f"{'stacked ' * (len(layers) > 1)}{'sparse ' * is_sparse}autoencoder"
        yield (
            f"the network ({name}) was {_a(kind)} of {{}} {{}} hidden units under a {output} layer",
            _listed(step["sizes"]),
            _per_layer(step["activations"]),
        )
    else:
        yield (f"the network ({name}) was a {output} layer alone, without hidden layers",)
    if step["is_imported"]:
        yield ("its weights had been trained elsewhere",)
        return
    if "topk" in step["activations"]:
        yield (
            "in a top-k layer, each row kept only its largest units, a share of {}",
            _per_layer(f"{x['sparsity_proportion']:g}" for x in layers),
        )
    elif is_sparse:
        yield (
            "a sparsity penalty of weight {} drew the hidden units' mean activation towards {}",
            _per_layer(_weight(x["sparsity_weight"]) for x in layers),
            _per_layer(f"{x['sparsity_proportion']:g}" for x in layers),
        )
    yield from _pretraining(step, is_pretrained)
    if step["fine_tune_iter"]:
        penalty = f", {'with' if keeps_sparsity else 'without'} the sparsity penalty" * is_sparse
        noise = ", on corrupted inputs" * bool(step["fine_tune_noise"])
        yield (
            f"the {output} layer was trained on the labels, and the whole network was then "
            f"fine-tuned by L-BFGS for up to {{}} iterations{penalty}{noise}",
            str(step["fine_tune_iter"]),
        )
    else:
        yield (f"the {output} layer was trained on the labels, and there was no fine-tuning",)
    if step["n_ramps"]:
        yield ("in fine-tuning, it was also given ramps across the ranges of its numeric inputs",)
    if step["n_decays"] > 1:
        yield (
            "the strength of the weight decay was chosen on a held-out part of the training rows",
        )


def _pretraining(step: Step, is_pretrained: bool) -> Iterator[_Sentence]:
    layers = step["autoencoders"]
    if step["came_pretrained"]:
        yield ("its hidden layers came from an autoencoder that had been fitted before",)
    elif is_pretrained:
        # In version 0.2.0, a guided network's pretraining saw the labels through a projection.
        labels = "" if _imitates(step) else " without labels,"
        yield (
            f"each hidden layer was pretrained in turn,{labels} for up to {{}} iterations",
            _per_layer(x["max_iter"] for x in layers),
        )
    elif layers:
        yield ("its hidden layers were not pretrained",)
    if is_pretrained and any(x["noise"] for x in layers):
        yield (
            "in pretraining, a layer's input was corrupted by {} noise at a level of {}",
            _per_layer(x["noise_type"] for x in layers),
            _per_layer(f"{x['noise']:g}" for x in layers),
        )


def _answer(step: Step) -> Iterator[_Sentence]:
    is_classifier = step["output"] == "softmax"
    if linear := step["linear_model"]:
        yield (
            f"{_LINEAR_MODELS[linear]} ({linear}) was fitted to the same rows, and the answer was "
            f"a weighted mean of the two models' {'logits' if is_classifier else 'predictions'}, "
            "in which the linear part had a share of {}",
            step["guidance"],
        )
    elif _imitates(step):
        yield (
            "the network was trained to imitate a linear model: {} of its error in fine-tuning "
            "came from generated rows that such a model had labelled",
            step["guidance"],
        )
    if not is_classifier or step["is_imported"]:
        return
    if isinstance(weights := step["class_weight"], dict):
        given = _listed(f"{weight:g} for {label}" for label, weight in weights.items())
        yield ("the classes' weights were {}", given)
    elif weights:
        yield ("the classes were weighted to count equally",)
    else:
        yield ("the classes were not weighted",)
    if step["label_smoothing"]:
        yield ("the network's training labels were smoothed by {}", f"{step['label_smoothing']:g}")
    if step["fall_back"]:
        yield ("the probabilities of a row unlike all training rows faded towards an even guess",)


def _imitates(step: Step) -> bool:
    """A network from version 0.2.0 has a linear model in its weights, and none beside it."""
    return step["guidance"] > 0 and not step["linear_model"]


def _weight(weight: float | str) -> str:
    return "in proportion to the inputs' variance" if weight == "auto" else f"{weight:g}"


def _a(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiouAEIOU' else 'a'} {noun}"


def _per_layer(values: Iterable[object]) -> str:
    """One value if all layers have the same."""
    values = list(values)
    return _listed(values if len(set(values)) > 1 else values[:1])


def _listed(values: Iterable[object]) -> str:
    *others, last = map(str, values)
    return f"{', '.join(others)} and {last}" if others else last
