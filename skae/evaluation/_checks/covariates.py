"""Which columns are covariates, and what their cells say."""

import re
from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skae._utils.cells import find_missing, one_spelling, tidy, without_bound
from skae._utils.indexing import n_rows
from skae._utils.names import is_called
from skae._utils.typing import Array, Matrix
from skae._utils.wording import some_of
from skae.evaluation._checks.finding import Finding

Covariates: TypeAlias = pd.DataFrame | Mapping[str, ArrayLike] | None

#: A column with more values than this is a measure, or else hardly a set of groups.
MOST_CODES = 6

#: Years, months and perhaps days: 6;10.18 as CHAT has it, 6:10, 6y10m, or 6 years 10 months.
_AGE = re.compile(
    r"(\d{1,3}) ?(?:[;:]|y[a-z]*[.,]?) ?(?:(0?\d|1[01]) ?(?:[.;:]|m[a-z]*[.,]?|$) ?"
    r"(?:(\d{1,2}) ?(?:d[a-z]*)?)?)?"
)


def usual_covariates(table: pd.DataFrame) -> pd.DataFrame:
    """Pick the columns called age, sex, gender, site, clinic, room, device, microphone or language.

    An age may have its unit, as in ``age_months``.

    These are what the command line checks by default. Pass them on as the `covariates` of
    :func:`evaluate`.

    Parameters
    ----------
    table : DataFrame
        Such as a corpus's other columns.

    Returns
    -------
    DataFrame
        Those columns, perhaps none.

    See Also
    --------
    evaluate : Reports what each of them predicts alone, and what the model adds.

    Examples
    --------
    >>> import pandas as pd
    >>> from skae.evaluation import usual_covariates
    >>> list(usual_covariates(pd.DataFrame(columns=["Sex", "age_months", "age_at_onset"])))
    ['Sex', 'age_months']
    """
    return table.loc[:, [is_called(name, "age", "covariate") for name in table.columns]]


def read_covariates(given: Covariates, X: Matrix) -> pd.DataFrame:
    """The columns by position, each as numbers or as text of one spelling, with NaN for gaps."""
    if given is None:
        given = usual_covariates(X) if isinstance(X, pd.DataFrame) else {}
    if not isinstance(given, pd.DataFrame | Mapping):
        raise TypeError("covariates must be a DataFrame, or a dict of columns by their names.")
    table, size = {}, n_rows(X)
    for name, values in given.items():
        if np.shape(values) != (size,):
            raise ValueError(f"The covariate {name!r} needs a value for each of the {size} rows.")
        column = _read(pd.Series(values).reset_index(drop=True))
        if column.nunique(dropna=False) > 1 or column.isna().all():
            table[str(name)] = column
    return pd.DataFrame(table, range(size))


def find_unreadable(table: pd.DataFrame, speakers: Array) -> dict[str, Finding]:
    """The covariates that no check could clear, each with a question."""
    return {
        str(name): Finding(
            "unread-covariate", f"Whether {name} explains the score could not be checked: {fault}"
        )
        for name, column in table.items()
        for fault in _faults(column, speakers)
    }


def _faults(column: pd.Series, speakers: Array) -> Iterator[str]:
    known = column.notna().to_numpy()
    if known.mean() < 0.5:
        yield f"it is missing in {np.sum(~known)} of the {len(known)} tested rows. Can it be found?"
    elif not pd.api.types.is_numeric_dtype(column):
        values = column.dropna().unique().tolist()
        # Groups need a few speakers each; and more, if they look like a measure cut into bits.
        has_digits = column.dropna().str.contains(r"\d").mean() > 0.5
        if len(values) > max(MOST_CODES, len(set(speakers[known])) / (4 if has_digits else 2)):
            odd = [value for value in values if np.isnan(_number(value))]
            yield (
                f"it is not all numbers, and its {len(values)} values are too many to be groups. "
                f"What is meant by {some_of([*map(repr, odd)])}? Write numbers, or a few groups."
            )


def _read(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M":  # a day is a measure too
        return column.dt.year + (column.dt.day_of_year - 1) / 366
    if column.dtype.kind in "iuf":
        numbers = pd.Series(column.to_numpy(float, na_value=np.nan))
        return numbers.where(np.isfinite(numbers))
    cells = [tidy(str(cell)) for cell in column]
    texts = pd.Series(one_spelling(cells), dtype="str").mask(np.array(find_missing(cells)))
    numbers = texts.map({text: _number(text) for text in texts.dropna().unique()}).astype(float)
    return numbers if numbers.count() == texts.count() else texts


def _number(text: str) -> float:
    """NaN if it is none. An age is in years."""
    if age := _AGE.fullmatch(text := without_bound(text.lower())):
        years, months, days = (int(part or 0) for part in age.groups())
        return round(years + months / 12 + days / 365, 2)
    if re.fullmatch(r"\d{4}-\d\d-\d\d.*", text):
        day = pd.to_datetime(text[:10], errors="coerce")
        return day.year + (day.day_of_year - 1) / 366
    return float(pd.to_numeric(text.replace(",", "."), errors="coerce"))
