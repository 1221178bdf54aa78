"""How a corpus is to be read."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from skae._utils.options import OptionError, refuse_together
from skae.datasets._corpus import ROLES
from skae.datasets._files import fold

#: For each role: the header that the user named, None to recognise one, or False for none.
Wanted = Mapping[str, str | bool | None]


@dataclass(frozen=True)
class LoadOptions:
    """The parameters of `load_corpus`, and a few more. By default, no labels are read."""

    pattern: str | None = None
    tier: str | None = None
    speaker_tier: str | None = None
    voice: str | None = None
    participants: str | os.PathLike[str] | None = None
    path_column: str | bool | None = None
    label_column: str | bool | None = False
    speaker_column: str | bool | None = None
    category_column: str | bool | None = False
    start_column: str | bool | None = None
    end_column: str | bool | None = None
    worksheet: str | None = None
    encoding: str | None = None
    allow_missing: bool = False
    allow_unlabelled: bool = True
    as_written: bool = False
    missing_values: str | float | Sequence[float] = ()
    cache: bool = True
    n_jobs: int | None = None
    verbose: bool = False

    #: Whether to look for labels. If not, a folder is all of its recordings, a recording may be
    #: named by itself, and a speaker need not be known.
    read_labels: bool = False
    #: Whether the rows are marked stretches even if no tier is named.
    marked_only: bool = False
    #: Whether a name that does not fit the pattern is refused.
    must_fit: bool = True
    #: The columns of features that a model takes. The sheets then list no recordings.
    features: Sequence[str] = ()
    #: The roles that the participants' sheet has a column for, once it has been read.
    elsewhere: Collection[str] = ()

    def __post_init__(self) -> None:
        refuse_together(voice=self.voice, speaker_tier=self.speaker_tier)
        if self.tier and self.voice and fold(self.tier) == fold(self.voice):
            raise OptionError(
                f"Does {self.voice!r} mark a few of a person's turns, or all that is to be used? "
                "Give it as `voice` for the first, or as `tier` for the second."
            )

    @property
    def wanted(self) -> Wanted:
        return {role: getattr(self, f"{role}_column") for role in ROLES}

    @property
    def needs_labels(self) -> bool:
        """Whether the source itself must give each row a label."""
        return not (self.allow_unlabelled or "label" in self.elsewhere)

    @property
    def names_tiers(self) -> bool:
        return bool(self.tier or self.speaker_tier)
