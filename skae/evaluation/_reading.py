"""How a study was read, for its author to check."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Reading:
    """Who is in a study, and what its columns were taken for. Print it to check them.

    Attributes
    ----------
    counts : DataFrame
        The "people", "recordings" and "rows" of each group, as far as there are such.
    choices : mapping of str to str
        Such as where the speakers were read, the reference group and the covariates.
    words : mapping of str to str
        What the study itself calls its "label" and its "category", such as "emotion" and "group".

    See Also
    --------
    skae.study.evaluate_corpus : Gives one with its result.
    skae.report.make_report : Shows it at the top.

    Examples
    --------
    >>> import pandas as pd
    >>> from skae.evaluation import Reading
    >>> counts = pd.DataFrame({"people": [12, 11], "rows": [96, 88]}, ["td", "asd"])
    >>> print(Reading(counts, {"covariates": "age, sex"}, {"label": "group"}))
    How the study was read:
      td: 12 people, 96 rows
      asd: 11 people, 88 rows
      covariates: age, sex
    """

    counts: pd.DataFrame
    choices: Mapping[str, str]
    words: Mapping[str, str]

    def __repr__(self) -> str:
        sizes = [
            (group, ", ".join(f"{count:,} {what}" for what, count in row.items()))
            for group, row in self.counts.iterrows()
        ]
        lines = [f"  {name}: {text}" for name, text in (*sizes, *self.choices.items())]
        return "\n".join(["How the study was read:", *lines])
