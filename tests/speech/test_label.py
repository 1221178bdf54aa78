import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline, make_union

from skae import make_speech_model
from skae.audio import AcousticFeatures, AudioError, LogMelPatch, Segment, load_audio
from skae.plotting import TimelineDisplay
from skae.speech import label_recordings

RATE = 16_000


@pytest.fixture(scope="module")
def train(corpus):
    return corpus.select(np.isin(corpus.speakers, ["A01", "A02", "A03", "B01", "B02", "B03"]))


@pytest.fixture(scope="module")
def model(train):
    return make_pipeline(LogMelPatch(), LogisticRegression(C=100)).fit(train.paths, train.labels)


@pytest.fixture(scope="module")
def session(train, tmp_path_factory):
    """Every second one of eight clips, each after two seconds of digital silence."""
    parts = [x for path in train.paths[:8:2] for x in (np.zeros(2 * RATE), load_audio(path))]
    path = tmp_path_factory.mktemp("long") / "session.wav"
    soundfile.write(path, np.concatenate(parts), RATE)
    times = np.cumsum([len(part) for part in parts]).reshape(-1, 2) / RATE
    return [Segment(path, start, end) for start, end in times]


def test_given_segments_are_labelled_as_their_clips(model, train, session):
    clips = label_recordings(model, train.paths[:8:2])
    assert list(clips) == ["path", "predicted", *(f"p_{x}" for x in model.classes_), "reason"]
    assert_array_equal(clips.filter(like="p_"), model.predict_proba(train.paths[:8:2]))
    table = label_recordings(model, [*session[:3], Segment(session[3].path, session[3].start)])
    assert_allclose(table[["start", "end"]], [(x.start, x.end) for x in session])
    assert table.iloc[:, 3:].equals(clips.iloc[:, 1:])


def test_turns_of_a_file_and_of_a_signal(model, train, session):
    table = label_recordings(model, session[0].path, turns=True)
    assert table["predicted"].tolist() == train.labels[:8:2].tolist()
    assert_allclose(table[["start", "end"]], [(x.start, x.end) for x in session], atol=0.4)
    signal = label_recordings(model, (RATE, load_audio(session[0].path)), turns=True)
    assert signal.drop(columns="path").equals(table.drop(columns="path"))
    with pytest.warns(UserWarning, match="signal 0: no speech"):
        assert label_recordings(model, [np.zeros(RATE)], turns=True).empty


def test_many_windows_keep_their_order(model, session):
    table = label_recordings(model, session[0].path, window=1, hop=0.05).dropna(subset="predicted")
    windows = [Segment(*row) for row in table[["path", "start", "end"]].to_numpy()]
    assert len(windows) > 128
    assert table["predicted"].tolist() == model.predict(windows).tolist()


def test_a_silent_window_keeps_its_row(model, session):
    table = label_recordings(model, session[0].path, window=1.5, hop=0.5)
    assert table.loc[:2, ["start", "end"]].to_numpy().tolist() == [[0, 1.5], [0.5, 2], [1, 2.5]]
    assert table.loc[:2, "reason"].fillna("").tolist() == ["no sound", "no sound", ""]
    assert table["predicted"].isna().equals(table["reason"].notna())
    with pytest.raises(AudioError, match="no window of it has sound"):
        label_recordings(model, Segment(session[0].path, 0, 2), window=1)


@pytest.mark.parametrize("options", [{}, {"turns": True}, {"window": 1}])
def test_bad_recordings_are_listed_or_skipped(model, train, session, options):
    recordings = ["no.wav", train.paths[0], Segment(session[0].path, 50, 60)]
    with pytest.raises(AudioError, match=r"(?s)2 of 3 .*no such file.*past the end"):
        label_recordings(model, recordings, **options)
    table = label_recordings(model, recordings, skip_bad=True, **options)
    assert (set(table["path"]), len(table.attrs["skipped"])) == ({train.paths[0]}, 2)


def test_what_is_not_speech_gets_no_label_and_unfamiliar_speech_does(train):
    class Wary(LogisticRegression):
        offset_ = 0

        def score_samples(self, X):
            return np.full(len(X), -1)

    codes = np.unique(train.labels, return_inverse=True)[1]
    model = make_pipeline(LogMelPatch(), Wary(C=100)).fit(train.paths, codes)
    table = label_recordings(model, [train.paths[0], np.sin(np.arange(RATE) / 9)])
    assert table[["predicted", "reason"]].to_csv(index=False).splitlines()[1:] == [
        "0,",
        ",not speech",
    ]


def test_a_marked_stretch_is_speech_by_the_users_word(model, tmp_path):
    soundfile.write(
        path := tmp_path / "whisper.wav", np.random.default_rng(0).normal(0, 0.1, RATE), RATE
    )
    table = label_recordings(model, [Segment(path, 0, 1), Segment(path)])
    assert table["reason"].fillna("").tolist() == ["", "not speech"]
    assert label_recordings(model, Segment(path, 0, 1), window=1)["predicted"].isna().all()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: make_pipeline(make_union(LogMelPatch(), LogMelPatch(8)), PCA(5), x[-1]),
        lambda x: GridSearchCV(x, {"logmelpatch__n_mels": [8]}, cv=2),
        lambda x: CalibratedClassifierCV(x, cv=2),
    ],
    ids=["union", "search", "calibrated"],
)
def test_the_model_is_a_black_box(model, train, session, wrap):
    fresh = make_pipeline(LogMelPatch(), LogisticRegression(max_iter=999))
    fitted = wrap(fresh).fit(train.paths, train.labels)
    table = label_recordings(fitted, [Segment(session[0].path, 0, 1), *session])
    assert_allclose(table.filter(like="p_")[1:], fitted.predict_proba(session))


def test_a_tuned_threshold_is_kept(train):
    tuned = TunedThresholdClassifierCV(LogisticRegression(), thresholds=[0.001, 0.002], cv=2)
    model = make_pipeline(LogMelPatch(), tuned).fit(train.paths, train.labels == "sad")
    predicted = label_recordings(model, train.paths)["predicted"].tolist()
    assert predicted == model.predict(train.paths).tolist()
    assert predicted != (model.predict_proba(train.paths)[:, 1] > 0.5).tolist()


def test_two_stages_with_speakers(train, session):
    model = make_speech_model(
        AcousticFeatures(),
        LogisticRegression(max_iter=9999, tol=1),
        two_stage=True,
        scale_speakers=True,
        denoise=False,
    )
    pairs = list(zip(train.paths, train.speakers, strict=True))
    model.fit(pairs, train.labels, classifier__categories=train.categories)
    for speakers, ids in ((None, "xxxx"), (list("xxyy"), "xxyy")):
        table = label_recordings(model, session, speakers=speakers)
        expected = model.predict_proba(list(zip(session, ids, strict=True)))
        assert_allclose(table[[f"p_{label}" for label in model.classes_]], expected)
    assert_allclose(table["p_category_A"] + table["p_category_B"], 1, rtol=1e-5)


def test_ratings_and_a_model_of_tables(train, session):
    model = make_pipeline(LogMelPatch(), Ridge()).fit(train.paths, np.arange(len(train)))
    assert_allclose(
        (table := label_recordings(model, session))["predicted"], model.predict(session)
    )
    [lines] = TimelineDisplay.from_predictions(table).ax_.collections
    assert_allclose([line[0, 1] for line in lines.get_segments()], table["predicted"])
    with pytest.raises(ValueError, match="takes a table of numbers"):
        label_recordings(model[-1], session)


def test_the_timeline_has_a_bar_as_high_as_each_probability():
    rows = [(1, 3, "a", 0.8, 0.2), (4, 5, None, 0.5, 0.5), (70, 75, "$b$", 0.4, 0.6)]
    table = pd.DataFrame(rows, columns=["start", "end", "predicted", "p_a", "p_$b$"])
    ax = TimelineDisplay.from_predictions(table).ax_
    predicted, unlabelled = (
        [x.get_extents().bounds for x in ax.collections[at].get_paths()] for at in (1, 2)
    )
    assert_allclose(predicted, [(1, 0, 2, 0.85 * 0.8), (70, -1, 5, 0.85 * 0.6)])
    assert [bar[:3] for bar in unlabelled] == [(4, -2, 1)]
    assert [x.get_text() for x in ax.get_yticklabels()] == ["a", r"\$b\$", "(no label)"]
    with pytest.raises(ValueError, match="3 recordings"):
        TimelineDisplay.from_predictions(table.assign(path=list("xyz")))
