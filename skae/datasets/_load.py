"""A user's own corpus."""

import os
from collections.abc import Sequence

from skae.audio import Segment
from skae.datasets._corpus import Corpus, refuse_tags, segments_of
from skae.datasets._files import existing
from skae.datasets._options import LoadOptions
from skae.datasets._read import read_corpus
from skae.datasets._voice import keep_voice


def load_corpus(
    source: str | os.PathLike[str],
    *,
    pattern: str | None = None,
    tier: str | None = None,
    speaker_tier: str | None = None,
    voice: str | None = None,
    participants: str | os.PathLike[str] | None = None,
    path_column: str | bool | None = None,
    label_column: str | None = None,
    speaker_column: str | bool | None = None,
    category_column: str | bool | None = None,
    start_column: str | bool | None = None,
    end_column: str | bool | None = None,
    worksheet: str | None = None,
    encoding: str | None = None,
    allow_missing: bool = False,
    allow_unlabelled: bool = False,
    as_written: bool = False,
    missing_values: str | float | Sequence[float] = (),
    cache: bool = True,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Corpus:
    """List labelled recordings, from a sheet or from a folder.

    This is the way in for your own data. The recordings may be clips, or stretches of long
    recordings that a sheet or annotation files mark. What cannot be read without guessing is
    refused, with a message that says how to settle it. No audio is decoded, except for `voice`.

    Parameters
    ----------
    source : str or Path
        A CSV, TSV, ARFF or workbook file with a row for each recording or segment, whose paths
        are relative to it. Or a folder: with such a sheet in it, with Praat, ELAN, Audacity or
        RTTM files beside its recordings, with a subfolder for each label, or with names that fit
        `pattern`. Or one annotation file.
    pattern : str, optional
        What the names in a folder mean, as in ``"{speaker}/{label}/*"`` or
        ``"{speaker:2}???{label:1}*"``. ``{category}`` is the third field. Without a slash it
        describes file names alone, at any depth. With annotation files it needs no ``{label}``.
    tier : str, optional
        The tier of labels in annotation files, if there are several and none is called
        "emotion" or "label". "emotion" also means "emotion@CHI", "emotion@MOT" and so on. With a
        sheet of whole recordings, each stretch on the tier gets the columns of its recording.
    speaker_tier : str, optional
        The tier that says who speaks. By default speakers come from `pattern`, or else from a
        tier called "speaker", or else from ELAN's participant.
    voice : str, optional
        The tier on which a few turns of one person are marked, as everybody else's are on tiers of
        their own. The rows are then all the turns that are found of that person, and the corpus's
        `visits` account for the rest. Recordings without marks are sorted too, if the marked ones
        show that this works. Labels and speakers come from the names, the sheet or `participants`.
        With `tier` or a sheet of segments, the rows are the stretches that are mostly theirs.
    participants : str or Path, optional
        A sheet with one row for each person, such as BIDS's ``participants.tsv``, or for each
        recording. Its columns join the corpus's, and may be the label or the category.
    path_column : str or False, optional
        The sheet's column of files, if it is not called "path" or "file". With False, the sheet
        is a table of features, as it also is if it has numbers and names no recordings.
    label_column : str, optional
        The column of labels or ratings, if it is not called "emotion" or "label".
    speaker_column, category_column : str or False, optional
        The same, if they are not called "speaker", and "category" or "group". False ignores one.
    start_column, end_column : str or False, optional
        The same, if they are not called "start" and "end". False takes each file whole.
    worksheet : str, optional
        Which worksheet to read, if several list recordings.
    encoding : str, optional
        For text that is not UTF-8 or UTF-16, such as "cp1252".
    allow_missing : bool, default=False
        Whether to keep rows whose file does not exist, or whose segment lies past its end. With
        `voice`, whether to leave out recordings that cannot be used.
    allow_unlabelled : bool, default=False
        Whether to keep rows whose label is missing. They have the label ``""``, as do all the
        recordings of a folder whose names give no labels.
    as_written : bool, default=False
        Whether every cell means what it says. Then "unknown" is a label like any other, and nothing
        is asked about "sad?", "sad/angry", 999, stretches that overlap or a speaker called CHI.
    missing_values : float, sequence of float or str, optional
        Numbers that stand for a gap in any column but the speakers' and the times, such as
        ``[999, -9]`` or ``"999,-9"``. Rows with such a label or category are left out.
    cache, n_jobs, verbose : optional
        For `voice`: whether to use the cache on disk, how many recordings to read at once, and
        whether to show a progress bar.

    Returns
    -------
    Corpus
        With `paths`, `labels`, `speakers` and `categories`.

    Raises
    ------
    ValueError
        Lists every row with a missing file, a repeated file, an empty cell or an impossible
        segment. Or says what is ambiguous, and how to settle it.

    Warns
    -----
    UserWarning
        If recordings, people or marks are left out, or if two spellings are taken for one speaker.

    See Also
    --------
    load_segments : Marked stretches that are yet to be labelled.
    list_recordings : A folder's recordings, without labels.

    Examples
    --------
    >>> from skae.datasets import load_corpus, make_speech_corpus
    >>> folder = make_speech_corpus().paths[0].parent
    >>> load_corpus(folder / "synthetic.csv")
    Corpus(188 recordings, 4 labels, 24 speakers, 2 categories)
    >>> load_corpus(folder, pattern="synthetic_{speaker}_{label}_*")
    Corpus(188 recordings, 4 labels, 24 speakers)
    """
    given = {name: value for name, value in locals().items() if name != "source"}
    options = LoadOptions(**given, read_labels=True)
    corpus = read_corpus([existing(source)], options)
    if corpus.ratings is not None:
        corpus.columns([corpus.headers.get("label", "label")])  # which refuses a code for a gap
    if not as_written:
        refuse_tags(corpus, "list it in `participants`, or give `as_written=True`")
    return keep_voice(corpus, options)


def load_segments(
    source: str | os.PathLike[str], tier: str | None = None, *, encoding: str | None = None
) -> list[Segment]:
    """List the stretches that somebody marked, whatever is written on them.

    Use this to have a model label just those stretches, such as all that the child says.

    Parameters
    ----------
    source : str or Path
        A recording with a Praat, ELAN, Audacity or RTTM file of the same name beside it; such a
        file; a folder of them; or a sheet with the columns path, start and end. Without the last
        two, each file is one segment, or is divided by `tier`.
    tier : str, optional
        The tier to take, if there are several. In RTTM, each speaker is a tier.
    encoding : str, optional
        For text that is not UTF-8 or UTF-16, such as "cp1252".

    Returns
    -------
    list of Segment
        Each once, in the order of the sheet, or else by recording and time.

    See Also
    --------
    skae.speech.label_recordings : Label them.
    skae.audio.find_turns : Find the stretches of speech where nobody has marked them.

    Examples
    --------
    >>> from skae.datasets import load_segments, make_speech_corpus
    >>> clip = make_speech_corpus().paths[0]
    >>> _ = clip.with_suffix(".txt").write_text("0.25\\t1.0\\tchild\\n")
    >>> [(segment.start, segment.end) for segment in load_segments(clip)]
    [(0.25, 1.0)]
    """
    options = LoadOptions(tier=tier, speaker_column=False, encoding=encoding, marked_only=True)
    return segments_of(read_corpus([existing(source)], options).table)
