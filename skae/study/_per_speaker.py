"""A table of labelled turns, pooled into one row a speaker."""

from pathlib import Path

import numpy as np
import pandas as pd

from skae._utils.names import is_called
from skae._utils.speakers import decide
from skae._utils.tables import probabilities_of
from skae._utils.wording import some_of
from skae.audio import audio_duration
from skae.datasets import Corpus, refuse_tags


def require_speakers(corpus: Corpus) -> None:
    ids = corpus.table.get("speaker", pd.Series("", corpus.table.index))
    if (is_unknown := ids == "").any():
        rows = corpus.table.get("path", ids.index.to_series().map(lambda x: f"row {x + 1}"))
        names = list(dict.fromkeys(Path(x).name for x in rows[is_unknown]))
        raise ValueError(
            f"{corpus.name}: who speaks in {some_of(names)}? If each recording is named after its "
            'speaker, give `pattern="{speaker}"`. A sheet needs a column "speaker".'
        )


def refuse_roles(corpus: Corpus) -> None:
    refuse_tags(
        corpus, "list it in `participants`; or give `one_speaker=True` if nobody else speaks"
    )


def pool_speakers(table: pd.DataFrame, corpus: Corpus, is_rated: bool) -> pd.DataFrame:
    """What the labelled rows say of each of the corpus's speakers. Declined rows are only counted.

    As in an evaluation, a speaker's probabilities or rating are the mean of their rows'.
    """
    speakers = pd.Index(dict.fromkeys(corpus.table["speaker"]), name="speaker")
    is_used = table.filter(regex="^predicted").notna().any(axis=1)
    used, unit = table[is_used], "turns" if corpus.has_recordings else "rows"
    weights = _seconds(used) if corpus.has_recordings else pd.Series(1.0, used.index)
    counts = {
        f"{unit}_used": is_used.groupby(table["speaker"]).sum(),
        f"{unit}_declined": (~is_used).groupby(table["speaker"]).sum(),
    }
    if corpus.has_recordings:
        counts = {"seconds": weights.groupby(used["speaker"]).sum().round(3), **counts}
    parts = [pd.DataFrame(counts).reindex(speakers).fillna(0)]
    if is_rated:
        parts.append(used.filter(regex="^predicted").astype(float).groupby(used["speaker"]).mean())
    else:
        parts += _decisions(used, weights)
    return pd.concat([*parts, _facts(corpus, parts)], axis=1).reindex(speakers).reset_index()


def _seconds(rows: pd.DataFrame) -> pd.Series:
    """Each row's length, less what an earlier row of its speaker covers, as with windows."""
    if "start" not in rows:
        return rows["path"].map(audio_duration).astype(float)
    rows = rows.sort_values("start")
    sound = [rows[name] for name in rows.filter(["speaker", "path", "channel"])]
    reached = rows["end"].groupby(sound, dropna=False).cummax().groupby(sound, dropna=False).shift()
    return (rows["end"] - np.fmax(rows["start"], reached)).clip(lower=0).sort_index()


def _decisions(rows: pd.DataFrame, weights: pd.Series) -> list[pd.DataFrame]:
    speakers, given = rows["speaker"], rows["predicted"].astype(str)
    of_labels, of_categories = probabilities_of(rows)
    labels = [name.removeprefix("p_") for name in of_labels] or sorted(set(given))
    is_given = pd.DataFrame({label: given == label for label in labels}, rows.index)
    if of_labels.columns.empty:  # each row's label is then a vote
        parts = [_decided(is_given, labels, given, speakers)[0].to_frame("predicted")]
    else:
        decided, means = _decided(of_labels, labels, given, speakers)
        chosen = [means.at[speaker, f"p_{label}"] for speaker, label in decided.items()]
        parts = [pd.DataFrame({"predicted": decided, "probability": chosen}), means]
    times = is_given.mul(weights, axis=0).groupby(speakers).sum()
    parts.append(times.div(times.sum(axis=1), axis=0).add_prefix("share_"))
    if "predicted_category" in rows:
        names = [name.removeprefix("p_category_") for name in of_categories]
        given = rows["predicted_category"].astype(str)
        decided, means = _decided(of_categories, names, given, speakers)
        parts += [decided.to_frame("predicted_category"), means]
    return parts


def _decided(
    probabilities: pd.DataFrame, labels: list[str], given: pd.Series, speakers: pd.Series
) -> tuple[pd.Series, pd.DataFrame]:
    if probabilities.empty:  # every row was declined
        return pd.Series(dtype=object), probabilities
    codes, ids = speakers.factorize()
    positions = pd.Index(labels).get_indexer(given)
    decided, means = decide(probabilities.to_numpy(float), positions, codes)
    return pd.Series(np.array(labels)[decided], ids), pd.DataFrame(means, ids, list(probabilities))


def _facts(corpus: Corpus, parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The participants' group and usual covariates, where each speaker has one value."""
    taken = {"speaker", *(name for part in parts for name in part)}
    known = [x for x in corpus.joined if is_called(x, "label", "category", "age", "covariate")]
    columns = corpus.table[[x for x in known if x not in taken]]
    by_speaker = columns.groupby(corpus.table["speaker"])
    return by_speaker.first().loc[:, by_speaker.nunique().max() == 1]
