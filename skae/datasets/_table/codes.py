"""Numbers that the user says stand for a gap."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skae._utils.options import OptionError, notes
from skae.datasets._corpus import Corpus

_NEVER_GAPS = "path", "speaker", "start", "end", "channel"


def empty_codes(corpus: Corpus, codes: str | ArrayLike, keep_unlabelled: bool) -> Corpus:
    """With nothing in the cells that hold these numbers, and without the rows that lose a role."""
    try:
        numbers = [
            float(x)
            for x in (re.findall("[^, ]+", codes) if isinstance(codes, str) else np.ravel(codes))
        ]
    except (TypeError, ValueError):
        raise OptionError(f"`missing_values` takes numbers, as in 999,-9; got {codes!r}.") from None
    if not numbers:
        return corpus
    cells = corpus.table.drop(columns=list(corpus.table.filter(_NEVER_GAPS)))
    plain = cells.replace({",": ".", "−": "-", "^'": ""}, regex=True)
    is_code = plain.apply(pd.to_numeric, errors="coerce").isin(numbers)
    corpus = replace(corpus, table=corpus.table.assign(**cells.mask(is_code, "")))
    is_lost = is_code.filter(["category"] if keep_unlabelled else ["label", "category"]).any(axis=1)
    if not is_lost.any():
        return corpus
    said = f"{is_lost.sum()} rows are left out, whose label or category is a code for a gap."
    notes.warning(said)
    return replace(corpus.select(~is_lost.to_numpy()), left_out=(*corpus.left_out, said))
