"""What the predictions, and the way they were made, say about a score."""

from collections.abc import Iterator, Sequence

import numpy as np

from skae._utils.typing import Array
from skae._utils.wording import score_text, some_of
from skae.evaluation._checks.finding import Finding
from skae.evaluation._statistics.inference import SIGNIFICANCE, Sample, Tested

#: A label rests on few speakers if so few of them give this share of its clips.
_FEW, _MOST = 3, 0.9
_SPEAKERS = "one speaker", "two speakers", "three speakers"
#: Points of UAR by which plain features must beat denoised ones to raise a doubt.
_FAR_HIGHER = 0.1


def check_chance(tested: Tested, count: int, smallest_p: float) -> Iterator[Finding]:
    name = tested.metric.name
    is_perfect = tested.score > 1 - 1e-9
    if (tested.p_value if is_perfect else smallest_p) >= SIGNIFICANCE - 1e-12:
        yield Finding(
            "too-few-speakers",
            f"With {count} tested {'speaker' if count == 1 else 'speakers'} and these labels, "
            "even a model that makes no mistake could be luck. So this result shows neither that "
            "the labels can be predicted, nor that they cannot. More speakers are needed; more "
            "clips of the same ones do not help.",
        )
    elif tested.p_value >= SIGNIFICANCE:
        yield Finding(
            "chance",
            f"The score is within chance: {name} is {score_text(tested.score, name)} where "
            f"guessing gives {score_text(tested.metric.chance, name)}, with p = "
            f"{tested.p_value:.2f}. The interval shows how large an effect could have been missed.",
        )


def check_ranked(is_ranked: bool) -> Iterator[Finding]:
    if not is_ranked:
        yield Finding(
            "no-auc",
            "There is no AUC over speakers, because in these folds some label is never held out "
            "together with another, and two models' scores cannot be compared.",
        )


def check_collapse(truth: Array, predicted: Array, classes: Array) -> Iterator[Finding]:
    favourite = np.bincount(predicted[predicted >= 0], minlength=1).argmax()
    # The share of each class's clips that get the favourite, so that imbalance does not count.
    drawn = np.mean([np.mean(predicted[truth == k] == favourite) for k in np.unique(truth)])
    if drawn > 1 - (1 - 1 / len(classes)) / 4:
        yield Finding(
            "collapse",
            f"The predictions have collapsed onto '{classes[favourite]}': it is the answer for "
            f"{np.mean(predicted == favourite):.0%} of clips, but the label of "
            f"{np.mean(truth == favourite):.0%}.",
        )


def check_few_speakers(truth: Array, speakers: Array, classes: Array) -> Iterator[Finding]:
    if speakers.max() < _FEW:
        yield Finding(
            "few-speakers",
            f"All tested clips come from {_SPEAKERS[speakers.max()]}; others may differ.",
        )
        return
    for index, label in enumerate(classes):
        clips = np.sort(np.bincount(speakers[truth == index]))[::-1]
        shares = np.cumsum(clips) / clips.sum()
        if (count := np.searchsorted(shares, _MOST) + 1) <= _FEW:
            who = _SPEAKERS[count - 1]
            extent = (
                "alone" if shares[count - 1] == 1 else f"for {shares[count - 1]:.0%} of its clips"
            )
            yield Finding(
                "few-speakers",
                f"Among the tested clips, '{label}' comes from {who} {extent}, so the label can "
                "hardly be told apart from the voice. Its recall says little.",
            )


def check_shared_labels(trained: Array, tested: Array) -> Iterator[Finding]:
    if len(np.intersect1d(trained, tested)) < 2:
        raise ValueError(
            f"The training rows have the labels {some_of(trained.tolist())}, and the test rows "
            f"{some_of(np.unique(tested).tolist())}. At least two must be the same: rename them."
        )
    if len(only := np.setdiff1d(tested, trained)):
        yield Finding(
            "labels",
            f"Only the test rows have {', '.join(map(repr, only.tolist()))}. Those "
            f"{np.isin(tested, only).sum()} rows were left out of the score.",
        )
    if len(only := np.setdiff1d(trained, tested)):
        yield Finding(
            "labels",
            f"Only the training rows have {', '.join(map(repr, only.tolist()))}. The model chose "
            "among the labels that both sides have.",
        )


def check_denoising(sample: Sample, plain: Array, denoised: Array) -> Iterator[Finding]:
    lead = sample.difference(plain, denoised)
    if lead.value > _FAR_HIGHER and lead.interval[0] > 0:
        yield Finding(
            "denoising",
            f"LDA scores {100 * lead.value:.0f} points higher on the plain features than on the "
            "denoised ones, which ignore the room and the microphone. So the labels probably go "
            "with how the clips were recorded, and some of that may be left in this score.",
        )


def check_method(split_by_clip: bool, speaker_scaled: bool) -> Iterator[Finding]:
    if split_by_clip:
        yield Finding(
            "split-by-clip",
            "The folds were split by clip, so the model may have heard each test speaker in "
            "training. Expect a lower score on new speakers; the interval and the p-value are "
            "too hopeful as well.",
        )
    if speaker_scaled:
        yield Finding(
            "speaker-scaling",
            "Each test speaker was normalised by their own unlabelled clips. The score holds "
            "where a new speaker gives as many clips, with as many labels, not for a lone clip.",
        )


def check_fits(warnings: Sequence[str]) -> Iterator[Finding]:
    if warnings:
        yield Finding("fit", f"Training gave {len(warnings)} warnings. The first: {warnings[0]}")
