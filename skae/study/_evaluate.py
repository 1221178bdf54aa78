"""From a corpus to a score on unheard speakers, and its report."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from skae import evaluation
from skae._utils.options import as_list, notes, refuse_together
from skae._utils.typing import Matrix
from skae.audio import is_speech
from skae.datasets import Corpus
from skae.study._design import Design
from skae.study._held_out import check_ids, check_participants
from skae.study._model import ModelOptions
from skae.study._more_speech import Source, read_unlabelled
from skae.study._reading import groups_of
from skae.study._result import CorpusEvaluation
from skae.study._run import Run
from skae.study._subject import Subject


def evaluate_corpus(
    corpus: Corpus,
    model: ModelOptions | str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    folds: int | None = None,
    fold_column: str | None = None,
    test: Corpus | None = None,
    map_labels: Mapping[str, str] | None = None,
    other_speakers: bool = False,
    unlabelled: Source | Sequence[Source] = (),
    unlabelled_pattern: str | None = None,
    covariates: Sequence[str] | None = None,
    positive: object = None,
    reference: object = None,
    learning_curve: bool = False,
    all_figures: bool = False,
    split_by_clip: bool = False,
    random_state: int = 0,
    **running: Any,
) -> CorpusEvaluation:
    """Score a model of a corpus on speakers that it has not heard, as ``skae evaluate`` does.

    The corpus decides the model: a classifier or a regressor, of recordings or of columns, and
    with two stages if it has categories.

    Parameters
    ----------
    corpus : Corpus
        From :func:`skae.datasets.load_corpus`.
    model : ModelOptions, str or Path, optional
        Which model to fit in each fold; or a model file, to test as it is on all of `corpus`.
    out : str or Path, optional
        A folder for ``report.html``, ``results.json``, ``predictions.csv``, ``tables`` and
        ``figures``.
    folds : int, optional
        How many. By default ten, or one a speaker if that is fewer.
    fold_column : str, optional
        The sheet's own column of folds, or of "train" and "test".
    test : Corpus, optional
        Train on `corpus`, and test on this one.
    map_labels : mapping of str to str, optional
        New names for labels, in both corpora.
    other_speakers : bool, default=False
        With `test` or a model file: ids that both sides use are not the same people. With
        `unlabelled`: whoever lacks an id of the corpus there is nobody in it.
    unlabelled, unlabelled_pattern : optional
        More recordings to learn from, as in :func:`train_on_corpus`. Each fold is kept from
        those of the speakers that it tests, so their speakers must be known.
    covariates : sequence of str, optional
        Columns that might give the label away, besides sex, age, site and device.
    positive : label, optional
        The label that sensitivity is about.
    reference : group, optional
        The group that the others are compared with. By default the one that is not `positive`, or
        is called like "control" or "typical", or else the first in the alphabet.
    learning_curve : bool, default=False
        Whether to train on fewer speakers too.
    all_figures : bool, default=False
        Whether the report shows every figure of every network.
    split_by_clip : bool, default=False
        Whether to ignore speakers, which inflates the score.
    random_state : int, default=0
        Seeds the model, the folds and the shuffles.
    **running
        force : bool, default=False
            Whether to replace files that this call did not write. An input is never replaced.
        skip_bad : bool, default=False
            Whether to leave out recordings that cannot be used. For files that do not exist,
            load the corpus with ``allow_missing=True`` too.
        cache : bool, default=True
            Whether to keep features on disk.
        n_jobs : int, optional
            Processes to use, or -1 for one a core.
        scheduler : str, optional
            The address of a Dask cluster to run on.
        verbose : bool, default=False
            Whether to show progress bars.

    Returns
    -------
    CorpusEvaluation
        The evaluation, and the table of predictions.

    See Also
    --------
    train_on_corpus : Fit the same model on all of the corpus.
    skae.evaluation.evaluate : Score any estimator on arrays.

    Examples
    --------
    >>> from skae.datasets import make_speech_corpus
    >>> from skae.study import ModelOptions, evaluate_corpus
    >>> corpus = make_speech_corpus().select(range(48))
    >>> result = evaluate_corpus(corpus, ModelOptions(denoise=False), folds=2)
    >>> result.evaluation.uar > 0.5, len(result.predictions)
    (True, 48)
    """
    run = Run("evaluate", **running)
    file = Path(model) if isinstance(model, str | os.PathLike) else None
    refuse_together(folds=folds, fold_column=fold_column, test=test)
    refuse_together(model=file, folds=folds, test=test)
    refuse_together(model=file, learning_curve=learning_curve)
    refuse_together(model=file, unlabelled=unlabelled)
    refuse_together(split_by_clip=split_by_clip, learning_curve=learning_curve)
    corpora = _renamed([corpus] if test is None else [corpus, test], map_labels or {})
    _check(corpora, split_by_clip)
    design = Design(tuple(corpora), folds, fold_column, as_list(covariates))
    subject = Subject.of(file or model, design, run, random_state)
    design = design.with_sides(subject.is_rated, reference, positive)
    anyone = other_speakers or split_by_clip
    more = read_unlabelled(
        unlabelled, unlabelled_pattern, corpora, subject.options, run, allow_strangers=anyone
    )
    if out is not None:
        sources = [x for part in [*corpora, more] if part for x in part.files]
        run.claim(claimed := CorpusEvaluation.paths(out), [*subject.files, *sources])
    notes.warning(design.reading(subject.is_rated, subject.columns))

    with run.working():
        design, skipped = _listen(replace(design, unlabelled=more), subject, run)
        rows, (X, y) = design.rows, subject.inputs(design.rows)
        shared = design.arguments()
        shared |= {"random_state": random_state, "n_jobs": run.n_jobs, "verbose": run.verbose}
        scores = evaluation.evaluate(
            estimator := subject.estimator,
            X,
            y,
            covariates=design.covariates,
            split_by_clip=split_by_clip,
            positive=design.positive,
            importance=True,
            **shared,
        )
        curve = evaluation.learning_curve(estimator, X, y, **shared) if learning_curve else None
        if subject.transformer and design.has_whole_recordings:
            scores = _with_declined(scores, rows, run)
        tables = _tables(scores, X, design, subject, run)

    findings = [evaluation.Finding("left-out", x) for x in rows.left_out]
    if (file or test is not None) and not other_speakers:
        findings += check_ids(file or design.corpora[0], design.corpora[-1])
    if skipped:
        total = len(skipped) + len(rows) + len(design.unlabelled or ())
        message = f"{len(skipped)} of {total} recordings could not be used, and were skipped."
        findings.append(evaluation.Finding("skipped", message))
    title = _title([file, *(part.source or part.sheet for part in corpora)])
    reading = design.reading(subject.is_rated, subject.columns)  # without what was skipped
    scores = _with_findings(scores, tables.doubts, findings)
    result = CorpusEvaluation(scores, rows, curve, skipped, title, tables, reading)
    if out is not None:
        run.write(result.files(out, all_figures=all_figures), outdated=claimed)
    return result


def _listen(design: Design, subject: Subject, run: Run) -> tuple[Design, list[str]]:
    """Hear each recording for all that follows. Return the usable rows, and the others' faults."""
    *training, tested = design.corpora
    hear = partial(run.usable, model=subject.estimator, conditions=True)
    found = [hear(corpus, trains=True) for corpus in training]
    are_compared = design.reference is not None and tested.speakers is not None
    speech = design.has_whole_recordings
    found.append(hear(tested, trains=not training, speech=speech, readable=are_compared))
    more, faults = hear(design.unlabelled, trains=True) if design.unlabelled else (None, [])
    design = replace(design, corpora=tuple(x for x, _ in found), unlabelled=more)
    return design, [fault for _, some in found for fault in some] + faults


def _tables(
    scores: evaluation.Evaluation, X: Matrix, design: Design, subject: Subject, run: Run
) -> evaluation.Tables:
    groups = groups_of(design.rows.select(scores.predictions.index.to_numpy()), subject.is_rated)
    is_tested = groups is not None and design.reference in set(groups)
    return evaluation.make_tables(
        scores,
        X,
        groups=design.rows.categories,
        reference=design.reference if is_tested else None,
        covariates=design.covariates,
        visits=design.rows.visits,
        use_level=getattr(subject.transformer, "use_level", False),
        cache=run.cache,
        n_jobs=run.n_jobs,
    )


def _with_findings(
    scores: evaluation.Evaluation,
    of_groups: list[evaluation.Finding],
    others: list[evaluation.Finding],
) -> evaluation.Evaluation:
    if first := scores.category:  # the groups are then the categories
        scores = replace(scores, category=replace(first, findings=[*first.findings, *of_groups]))
    return replace(scores, findings=[*scores.findings, *([] if first else of_groups), *others])


def _renamed(corpora: list[Corpus], names: Mapping[str, str]) -> list[Corpus]:
    names = {str(old).lower(): str(new).lower() for old, new in names.items()}
    if unknown := set(names).difference(*(corpus.labels for corpus in corpora)):
        raise ValueError(f"`map_labels`: no row has the label {min(unknown)!r}.")
    return [replace(x, table=x.table.replace({"label": names})) for x in corpora]


def _check(corpora: list[Corpus], split_by_clip: bool) -> None:
    for corpus in corpora:
        if corpus.speakers is None and not split_by_clip:
            raise ValueError(
                f"{corpus.name}: a score for new speakers needs speaker ids. Add a column "
                "'speaker', or read it with `speaker_column` or `pattern`; or accept an inflated "
                "score with `split_by_clip=True`."
            )
        if not all(corpus.labels):
            raise ValueError(f"{corpus.name}: rows without a label cannot be scored.")
        if corpus.has_recordings != corpora[0].has_recordings:
            raise ValueError(f"{corpus.name}: both corpora must be recordings, or both tables.")
    if corpora[1:]:
        check_participants(*corpora)


def _with_declined(scores: evaluation.Evaluation, rows: Corpus, run: Run) -> evaluation.Evaluation:
    """Every row is scored, but in use only speech gets a label."""
    tested = rows.select(scores.predictions.index.to_numpy()).paths
    count = int((~is_speech(tested, cache=run.cache, n_jobs=run.n_jobs)).sum())
    scores = replace(scores, method={**scores.method, "n_declined": count})
    message = f"{count} of the {len(tested)} scored rows would have been declined as not speech"
    if not count:
        notes.warning(f"{message}.")
        return scores
    finding = evaluation.Finding("declined", f"{message}, and get no label from skae predict.")
    return replace(scores, findings=[*scores.findings, finding])


def _title(sources: list[Path | None]) -> str:
    paths = [path.absolute() for path in sources if path]
    depth = 1 if len({path.name for path in paths}) == len(paths) else 2
    return " on ".join("/".join(path.parts[-depth:]) for path in paths) or "a corpus"
