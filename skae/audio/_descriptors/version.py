"""The versions of the acoustic features. A released one never changes: stored models use it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FormantAnalysis:
    """Five resonances are fitted below `ceiling`, and those over `widest` passed over; in Hz."""

    prefix: str
    ceiling: float
    widest: float = float("inf")
    #: Whether there are also bandwidths, and all the statistics of the voice's other contours.
    is_detailed: bool = True


@dataclass(frozen=True)
class FeatureVersion:
    cuts_pauses: bool
    #: The voice is measured in one frame of so many, and interpolated in the others.
    voice_step: int
    formants: tuple[FormantAnalysis, ...]
    #: Whether statistics that mostly repeat others give way to some that suffer less from noise,
    #: echoes and length, and to the states of the voice.
    has_robust_statistics: bool


VERSIONS = {
    1: FeatureVersion(False, 1, (FormantAnalysis("log_f", 5500, widest=900),), False),
    2: FeatureVersion(
        cuts_pauses=True,
        voice_step=2,
        formants=(
            FormantAnalysis("log_f", 5500),
            FormantAnalysis("log_child_f", 7000, is_detailed=False),
        ),
        has_robust_statistics=True,
    ),
}
