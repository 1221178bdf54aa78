"""What a check reports."""

from dataclasses import dataclass

#: The kinds that leave a score above chance open to another explanation.
_DOUBTS = (
    "collapse column conditions covariate denoising few-speakers leak missing "
    "row-order sorting split-by-clip twins unread-covariate"
).split()


@dataclass(frozen=True)
class Finding:
    """Something about the corpus or the result that a reader of the score must know.

    Parameters
    ----------
    kind : str
        A short name, such as "covariate" or "leak". The manual's page on evaluation lists them.
    message : str
        What was found, and what follows from it.

    See Also
    --------
    Evaluation : Holds the findings, and draws its verdict from them.

    Examples
    --------
    >>> from skae.evaluation import Finding
    >>> Finding("covariate", "The label can be told from sex alone.").is_doubt
    True
    """

    kind: str
    message: str

    @property
    def is_doubt(self) -> bool:
        """Whether it offers another explanation for a score above chance."""
        return self.kind in _DOUBTS
