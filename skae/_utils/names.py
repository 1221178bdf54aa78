"""The one list of names that mean something. Any other column or group has to be named."""

import re
from collections.abc import Iterable

from skae._utils.cells import identity, tidy

_UNIT = "(?:time)?(?:in)?(?:s|secs?|seconds|ms|msec|milliseconds|(?:hh)?(?:mm)?ss(?:s|ms|msec)?)?"
#: The headers of each role, as `header_key` spells them. None goes before another.
_HEADERS = {
    "path": "path|filepath|file|filename|recording|audio|wav|clip",
    "label": "label|emotion|class",
    "speaker": "(?:speaker|participant|subject|actor|child)(?:id)?|patientid",
    "category": "category|group",
    "start": f"(?:start|begin|onset|from|[tx]min|tstart|tbeg){_UNIT}",
    "end": f"(?:end|stop|offset|to|[tx]max|tend){_UNIT}",
    "duration": f"(?:duration|t?dur|length|len){_UNIT}",
    "row": "id|start|end",
    "age": "age(?:in)?(?:years?|yrs?|months?|mos?|days)?",
    "covariate": "sex|gender|site|clinic|room|device|microphone|language",
    # These are no covariates unless they are named. Then their numbers are codes, not measures.
    "code": "school|cent(?:re|er)|hospital|.+id",
}
#: The group that lacks the condition, as `identity` spells it.
_CONTROL = re.compile(
    "(?:healthy)?controls?|ctrl|hc|healthy|(?:neuro)?typical|typicallydeveloping|td|normal"
    "|negative|no|false"
)


def header_key(header: object) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\s_.:#()\[\]-]", "", tidy(str(header)).casefold())


def is_called(header: object, *roles: str) -> bool:
    """Whether the list has this header for one of the roles."""
    return any(re.fullmatch(_HEADERS[role], header_key(header)) for role in roles)


def is_control(group: object) -> bool:
    return bool(_CONTROL.fullmatch(identity(group)))


def in_order(groups: Iterable[object], reference: object = None) -> list[object]:
    """Each group once, in sorted order, but the reference first: by default the controls."""
    import pandas as pd

    names = sorted(pd.Series(groups).dropna().unique().tolist())
    if reference is None:
        first = list(filter(is_control, names))
    elif not (first := [name for name in names if identity(name) == identity(reference)]):
        raise ValueError(f"`reference` must be one of the groups {names}; got {reference!r}.")
    if len(first) > 1:
        raise ValueError(
            f"Is {first[0]!r} or {first[1]!r} the group that the others are compared with? Give "
            "it as `reference`."
        )
    return sorted(names, key=lambda name: name not in first)
