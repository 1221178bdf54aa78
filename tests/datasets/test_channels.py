import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

from skae.audio import AudioError, LogMelPatch, Segment, load_audio
from skae.datasets import load_corpus, load_segments

SOUND = np.random.default_rng(0).normal(0, 0.1, (32_000, 2)).astype(np.float32)


@pytest.fixture
def call(tmp_path):
    soundfile.write(tmp_path / "call.wav", SOUND, 16_000, "FLOAT")
    return tmp_path / "call.wav"


def sheet(call, first, second):
    text = f"path,Channel,start,end,label\ncall.wav,{first},0,1,sad\ncall.wav,{second},0,1,joy"
    call.with_suffix(".csv").write_text(text)
    return load_corpus(call.with_suffix(".csv"))


@pytest.mark.parametrize("cells", ["1 2", "0 1", "L R", "left right", "A B", "ch1 CH2"])
def test_each_row_is_read_from_its_own_channel(call, cells):
    segments = sheet(call, *cells.split()).paths
    assert_array_equal([load_audio(x) for x in segments], SOUND[:16_000].T)
    assert load_segments(call.with_suffix(".csv")) == segments


def test_channels_are_measured_and_cached_apart(call):
    rows = LogMelPatch().fit_transform(sheet(call, 1, 2).paths)
    alone = LogMelPatch(cache=False).fit_transform([(x, 16_000) for x in SOUND[:16_000].T])
    assert_array_equal(rows, alone)
    assert_array_equal(LogMelPatch().fit_transform(sheet(call, 2, 1).paths), alone[::-1])


def test_what_is_no_channel(call):
    with pytest.raises(ValueError, match="row 3: '\\?' is no channel"):
        sheet(call, 1, "?")
    with pytest.raises(AudioError, match="it has no channel 3"):
        load_audio(sheet(call, 1, 3).paths[1])
    with pytest.raises(ValueError, match="two labels share"):
        sheet(call, "mobile", "landline")


@pytest.mark.parametrize(("second", "channels"), [(1, [None, None]), (2, [1, 2])])
def test_the_channels_of_rttm(call, second, channels):
    text = f"SPEAKER call 1 0 1 - - kim\nSPEAKER call {second} 1 1 - - lee"
    call.with_suffix(".rttm").write_text(text)
    assert load_segments(call) == [Segment(call, n, n + 1, x) for n, x in enumerate(channels)]
