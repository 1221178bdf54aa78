"""A table of labelled turns, pooled into one row a speaker."""

from pathlib import Path

import numpy as np
import pandas as pd

from skae._utils.names import is_called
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
    probabilities = of_labels.rename(columns=lambda name: name[2:])
    labels = list(probabilities) or sorted(set(given))
    is_given = pd.DataFrame({label: given == label for label in labels}, rows.index)
    means, votes = probabilities.groupby(speakers).mean(), is_given.groupby(speakers).sum()
    if probabilities.columns.empty:
        decided = _likeliest(votes).to_frame("predicted")
    else:
        # A model with a threshold of its own decides by the label that it gave most often.
        is_plain = np.allclose(probabilities[is_given].max(axis=1), probabilities.max(axis=1))
        decided = _likeliest(means if is_plain else means + 2 * votes).to_frame("predicted")
        decided["probability"] = [means.at[x] for x in decided["predicted"].items()]
    times = is_given.mul(weights, axis=0).groupby(speakers).sum()
    shares = times.div(times.sum(axis=1), axis=0)
    parts = [decided, means.add_prefix("p_"), shares.add_prefix("share_")]
    if "predicted_category" in rows:
        means = of_categories.groupby(speakers).mean()
        category = _likeliest(means.rename(columns=lambda x: x.removeprefix("p_category_")))
        parts += [category.to_frame("predicted_category"), means]
    return parts


def _likeliest(scores: pd.DataFrame) -> pd.Series:
    return scores.idxmax(axis=1) if scores.size else pd.Series(index=scores.index, dtype=object)


def _facts(corpus: Corpus, parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The participants' group and usual covariates, where each speaker has one value."""
    taken = {"speaker", *(name for part in parts for name in part)}
    known = [x for x in corpus.joined if is_called(x, "label", "category", "age", "covariate")]
    columns = corpus.table[[x for x in known if x not in taken]]
    by_speaker = columns.groupby(corpus.table["speaker"])
    return by_speaker.first().loc[:, by_speaker.nunique().max() == 1]
