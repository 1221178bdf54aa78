"""Predictions to a score, its uncertainty, its baselines and its findings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skae._utils.typing import Array
from skae.evaluation._checks import scores as checks
from skae.evaluation._checks.columns import check_columns
from skae.evaluation._checks.confounds import Confounds, subgroups
from skae.evaluation._checks.covariates import find_unreadable
from skae.evaluation._checks.finding import Finding
from skae.evaluation._checks.people import check_codes, check_mixed_labels, check_twins
from skae.evaluation._per_speaker import (
    SpeakerDecisions,
    SpeakerRatings,
    choose_positive,
    decide_speakers,
    rate_speakers,
    recall_table,
)
from skae.evaluation._permutation_test import PermutationTest, is_per_speaker
from skae.evaluation._predict.baselines import NOT_DENOISED
from skae.evaluation._predict.folds import in_order_of_rows
from skae.evaluation._predict.task import Predictions, Target
from skae.evaluation._result import Evaluation
from skae.evaluation._statistics.inference import Null, Sample, Tested
from skae.evaluation._statistics.metrics import calibration_error
from skae.evaluation._statistics.ranking import Ranking
from skae.evaluation._study import Study


@dataclass(frozen=True)
class Judge:
    """Turns the predictions of one target into an `Evaluation`. It never sees a model."""

    study: Study
    #: Of the tested rows.
    covariates: pd.DataFrame
    positive: object
    method: dict[str, object]

    def __call__(
        self, test: PermutationTest, found: Predictions, chance: Null | Ranking, scaled: bool
    ) -> Evaluation:
        study, target = self.study, self.study.task.targets[test.name]
        sample, predicted = study.sample(test.name), target.encode(found.values)
        deciding, per_speaker = self._test(test, found, chance)
        tested = sample.beside(predicted, deciding) if per_speaker else deciding
        confounds = Confounds(replace(sample, cross_validated=True), test.shuffles)
        unread = find_unreadable(self.covariates, sample.speakers)
        known = self.covariates.drop(columns=list(unread))
        covariates, confounded = confounds.covariates(known, predicted)
        findings = [
            *checks.check_chance(deciding, sample.speakers.max() + 1, test.smallest_p),
            *self._check_classes(sample, target, predicted, found),
            *checks.check_method(study.split_by_clip, scaled),
            *confounds.check_conditions(study.facts.conditions),
            *confounded,
            *unread.values(),
            *self._check_rows(test, sample, target),
        ]
        classes, probabilities = target.classes, found.probabilities
        return Evaluation(
            metric=sample.metric.name,
            score=tested.score,
            interval=tested.interval,
            p_value=tested.p_value,
            chance=sample.metric.chance,
            findings=findings,
            predictions=self._table(target, found),
            baselines=_baselines(sample, predicted, found.baselines),
            classes=classes,
            per_class=None if classes is None else recall_table(sample, predicted, classes),
            per_speaker=per_speaker,
            calibration_error=(
                None if probabilities is None else calibration_error(sample.truth, probabilities.T)
            ),
            covariates=covariates,
            subgroups=subgroups(sample, known, predicted),
            importance=_importance(sample, predicted, found.without) if found.without else None,
            split_by_clip=study.split_by_clip,
            speaker_scaled=scaled,
            method=self.method,
            seconds=study.facts.seconds,
        )

    def _check_classes(
        self, sample: Sample, target: Target, predicted: Array, found: Predictions
    ) -> Iterator[Finding]:
        if target.classes is None:
            return
        yield from checks.check_collapse(sample.truth, predicted, target.classes)
        if self.study.speakers is not None:
            voices = np.unique(self.study.speakers[self.study.tested], return_inverse=True)[1]
            yield from checks.check_few_speakers(sample.truth, voices, target.classes)
        if NOT_DENOISED in found.baselines:
            yield from checks.check_denoising(
                sample, found.baselines[NOT_DENOISED], found.baselines["LDA"]
            )

    def _check_rows(
        self, test: PermutationTest, sample: Sample, target: Target
    ) -> Iterator[Finding]:
        study, ids = self.study, self.study.speakers
        numbers, is_table = study.facts.numbers, study.facts.seconds is None
        labels = pd.DataFrame({test.name: target.values})
        yield from check_codes(labels, self.covariates, *[numbers] * is_table)
        if is_table:
            yield from check_columns(sample, numbers.iloc[study.tested])
        if ids is None or study.split_by_clip:
            return
        if target.classes is not None:
            yield from check_mixed_labels(sample.truth, ids[study.tested])
            if is_per_speaker(study, test.name):
                yield from checks.check_ranked(test.pairs is not None)
        if len(study.trained):
            yield from check_twins(numbers, study.task.targets["label"].values, ids, study.folds)

    def _test(
        self, test: PermutationTest, found: Predictions, chance: Null | Ranking
    ) -> tuple[Tested, SpeakerDecisions | SpeakerRatings | None]:
        """The one test behind the verdict. If each speaker has one label, it is over speakers."""
        study, target = self.study, self.study.task.targets[test.name]
        sample, ids = study.sample(test.name), np.asarray(study.speakers)
        if isinstance(chance, Ranking):
            assert target.classes is not None
            assert found.evidence is not None
            positive = choose_positive(target.classes, self.positive)
            return chance.tested, decide_speakers(
                sample,
                target.classes,
                ids[study.tested],
                _given(target, found),
                found.evidence,
                chance,
                positive,
            )
        if target.classes is None and is_per_speaker(study, test.name):
            return rate_speakers(sample, ids[study.tested], found.values, chance)
        return sample.test(target.encode(found.values), chance), None

    def _table(self, target: Target, found: Predictions) -> pd.DataFrame:
        study, rows = self.study, self.study.tested
        columns = {
            "recording": np.array(study.facts.names, object)[rows],
            "speaker": None if study.speakers is None else study.speakers[rows],
            "fold": in_order_of_rows(study.folds)[1],
            "label": target.values[rows],
            "predicted": found.values,
        }
        if found.probabilities is not None and target.classes is not None:
            names = [f"p_{label}" for label in target.classes]
            columns |= dict(zip(names, found.probabilities, strict=True))
        return pd.DataFrame(columns, rows)


def _given(target: Target, found: Predictions) -> Array:
    """The clips' labels. Margins are no probabilities, so beside them a label adds nothing."""
    assert found.evidence is not None
    has_probabilities = found.probabilities is not None
    return target.encode(found.values) if has_probabilities else found.evidence.argmax(axis=0)


def _baselines(sample: Sample, predicted: Array, others: Mapping[str, Array]) -> pd.DataFrame:
    # One answer for all folds. Each fold's own would be the label that its test rows lack most.
    truth, rows = sample.truth, {}
    if truth.dtype.kind == "f":
        guess = {"mean": np.full_like(truth, truth.mean())}
    else:
        guess = {"majority": np.full_like(truth, np.bincount(truth).argmax())}
    for name, other in {**guess, **others}.items():
        lead = sample.difference(predicted, other)
        rows[name] = float(sample.estimate(other).value), lead.value, *lead.interval
    columns = [sample.metric.name.lower(), "difference", "low", "high"]
    return pd.DataFrame(rows.values(), list(rows), columns)


def _importance(sample: Sample, predicted: Array, without: Mapping[str, Array]) -> pd.DataFrame:
    losses = {family: sample.difference(predicted, others) for family, others in without.items()}
    rows = [(loss.value, *loss.interval) for loss in losses.values()]
    table = pd.DataFrame(rows, pd.Index(losses, name="family"), ["loss", "low", "high"])
    return table.sort_values("loss", ascending=False, kind="stable")
