import http.server
import os
import threading
from pathlib import Path

import av
import numpy as np
import pytest
import scipy.io
import soundfile
import soxr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import correlate
from signals import RATE, encode, vowel

from skae.audio import AudioError, Segment, audio_duration, load_audio, split_windows

SPEECH = vowel(seconds=3, formants=(500, 1300, 2300)) * np.hanning(len(vowel(seconds=3)))
CODECS = {
    "m4a": ("ipod", "aac", 48_000),
    "aac": ("adts", "aac", 44_100),
    "mp3": ("mp3", "libmp3lame", 44_100),
    "opus": ("ogg", "libopus", 48_000),
    "webm": ("webm", "libopus", 48_000),
    "flac": ("flac", "flac", 96_000),
    "wma": ("asf", "wmav2", 44_100, 128_000),
    "mp4": ("mp4", "aac", 48_000, None, True),
    "mkv": ("matroska", "aac", 48_000, None, True),
    "avi": ("avi", "pcm_s16le", 16_000, None, True),
    "mp3.avi": ("avi", "libmp3lame", 44_100, None, True),
    "flv": ("flv", "libmp3lame", 44_100),
    "wmv": ("asf", "wmav2", 44_100, 128_000, True),
    "caf": ("caf", "pcm_s16le", 16_000),
    "wv": ("wv", "wavpack", 16_000),
    "mp3.wav": ("wav", "libmp3lame", 44_100),
    "wav": ("wav", "pcm_s16le", 16_000),
    "aiff": ("aiff", "pcm_s16be", 22_050),
}


def assert_is_the_speech(signal, gain=1.0, likeness=0.97):
    assert signal.dtype == np.float32
    assert abs(len(signal) - len(SPEECH)) < 0.1 * RATE
    norms = np.linalg.norm(signal), np.linalg.norm(SPEECH)
    assert correlate(signal, SPEECH).max() > likeness * np.prod(norms)
    assert norms[0] == pytest.approx(gain * norms[1], rel=1.05 - likeness)


@pytest.mark.parametrize(
    ("kind", "subtype", "endian", "rate"),
    [
        *(("WAV", x, "FILE", RATE) for x in ("PCM_U8", "PCM_24", "PCM_32", "DOUBLE")),
        ("WAV", "ULAW", "FILE", 8000),
        ("WAV", "PCM_16", "BIG", 44_100),
        ("WAVEX", "FLOAT", "FILE", 96_000),
        ("RF64", "PCM_16", "FILE", 48_000),
        ("FLAC", "PCM_24", "FILE", 11_025),
        ("OGG", "VORBIS", "FILE", 44_100),
    ],
)
def test_formats_written_by_libsndfile_with_one_dead_channel(tmp_path, kind, subtype, endian, rate):
    channels = np.outer(soxr.resample(SPEECH, RATE, rate), [1.0, 0.0])
    soundfile.write(tmp_path / "x", channels, rate, subtype, endian, kind)
    assert_is_the_speech(load_audio(tmp_path / "x"), gain=0.5)


@pytest.mark.parametrize("kind", CODECS)
def test_formats_written_by_ffmpeg_under_a_wrong_extension(tmp_path, kind):
    path = encode(tmp_path / "خوشی 音 #1%20.WAV", SPEECH, *CODECS[kind])
    assert_is_the_speech(signal := load_audio(path), likeness=0.95)
    assert audio_duration(path) == pytest.approx(len(signal) / RATE, abs=0.1)


@pytest.mark.parametrize(
    "codec",
    ["pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s64le", "pcm_f32le", "pcm_f64le", "alac", "wavpack"],
)
def test_every_type_of_sample_keeps_its_scale_and_its_channel(tmp_path, codec):
    channels = np.random.default_rng(0).uniform(-0.9, 0.9, (2, 4000)).astype(np.float32)
    container = {"alac": "ipod", "wavpack": "wv"}.get(codec, "avi")
    with av.open(path := tmp_path / "x", "w", container) as output:
        track = output.add_stream(codec, rate=RATE, layout="stereo")
        frame = av.AudioFrame.from_ndarray(channels, "fltp", "stereo")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux([*track.encode(frame), *track.encode(None)])
    for number, channel in enumerate(channels, 1):
        signal = load_audio(Segment(path, 0, 0.25, channel=number))
        assert_allclose(signal, channel, atol=1 / 128)


@pytest.mark.parametrize("kind", CODECS)
def test_a_cut_off_download(tmp_path, kind):
    path = encode(tmp_path / f"x.{kind}", SPEECH, *CODECS[kind])
    path.write_bytes(path.read_bytes()[: int(0.6 * path.stat().st_size) | 1])
    with pytest.raises(AudioError, match=rf"x\.{kind}: .*cut off"):
        load_audio(path)


@pytest.mark.parametrize("kind", ["WAV", "AIFF", "RF64", "W64", "NIST", "AU", "CAF"])
@pytest.mark.parametrize(("rate", "channels", "kept"), [(8000, 1, 0.5), (48_000, 2, 0.95)])
def test_cut_off_plain_formats(tmp_path, kind, rate, channels, kept):
    samples = np.outer(soxr.resample(SPEECH, RATE, rate), [1] * channels)
    soundfile.write(path := tmp_path / "x", samples, rate, "PCM_16", format=kind)
    assert_is_the_speech(load_audio(path))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(AudioError, match="cut off"):
        load_audio(path)


@pytest.mark.parametrize("kind", sorted(set(CODECS) - {"wav", "aiff", "caf", "mp3.wav"}))
def test_an_unfinished_download_into_a_file_of_full_size(tmp_path, kind):
    content = encode(path := tmp_path / "x", SPEECH, *CODECS[kind]).read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    with pytest.raises(AudioError, match="cut off"):
        load_audio(path)


@pytest.mark.parametrize("header", ["0", "1"])
def test_an_unfinished_mp3_with_and_without_a_count_of_frames(tmp_path, header):
    encode(path := tmp_path / "x", SPEECH, "mp3", "libmp3lame", 22_050, write_xing=header)
    content = path.read_bytes()
    assert abs(len(load_audio(path)) / RATE - 3) < 0.1
    path.write_bytes(content[: len(content) // 3].ljust(len(content), b"\0"))
    with pytest.raises(AudioError, match="cut off"):
        load_audio(path)


@pytest.mark.parametrize("kind", ["m4a", "mp3", "flac", "wav", "aiff", "webm", "caf", "flv"])
def test_a_recorder_that_stopped_within_the_last_frame(tmp_path, kind):
    encode(path := tmp_path / "x", SPEECH, *CODECS[kind])
    if kind == "m4a":  # its index must come first
        encode(path, SPEECH, *CODECS[kind], movflags="faststart")
    path.write_bytes(path.read_bytes()[:-20])
    assert_is_the_speech(load_audio(path), likeness=0.95)


@pytest.mark.parametrize("kind", ["mp3", "aac"])
@pytest.mark.parametrize("rates", [(22_050, 48_000), (44_100, 16_000), (32_000, 32_000)])
def test_two_files_end_to_end(tmp_path, kind, rates):
    parts = [
        encode(tmp_path / layout, SPEECH, *CODECS[kind][:2], rate, layout=layout)
        for rate, layout in zip(rates, ("mono", "stereo"), strict=True)
    ]
    (tmp_path / "x").write_bytes(b"".join(part.read_bytes() for part in parts))
    signal = load_audio(tmp_path / "x")
    assert len(signal) / RATE == pytest.approx(6, abs=0.25)
    assert audio_duration(tmp_path / "x") == pytest.approx(len(signal) / RATE, abs=0.1)
    for half in (signal[: len(SPEECH)], signal[-len(SPEECH) :]):
        assert_is_the_speech(half, likeness=0.93)


@pytest.mark.parametrize("kind", ["wav", "opus"])
def test_joined_files_are_never_read_in_part(tmp_path, kind):
    parts = [encode(tmp_path / x, SPEECH, *CODECS[kind], layout=x) for x in ("mono", "stereo")]
    (tmp_path / "x").write_bytes(b"".join(part.read_bytes() for part in parts))
    try:  # only some versions of FFmpeg can read such an Ogg file
        outcome = f"{len(load_audio(tmp_path / 'x')) / RATE:.1f} s"
    except AudioError as error:
        outcome = str(error)
    assert outcome == "6.0 s" or "several files end to end" in outcome


@pytest.mark.parametrize("gains", [(1, -1), (0.8, -1.2), (1, -1, 1, -1), (1, 1, -1)])
def test_channels_that_are_wired_the_other_way_round(gains):
    hiss = 1e-3 * np.random.default_rng(0).standard_normal((len(SPEECH), len(gains)))
    signal = load_audio((np.outer(SPEECH, gains) + hiss + 0.2, RATE))
    assert_is_the_speech(signal - signal.mean())


def test_channels_that_merely_differ_are_averaged():
    stereo = np.column_stack([SPEECH, SPEECH[::-1] - 0.3 * SPEECH])
    assert_allclose(load_audio((stereo, RATE)), stereo.mean(axis=1), atol=1e-6)


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_the_default_track_is_read(tmp_path, container):
    with av.open(tmp_path / "x", "w", container) as output:
        tracks = [output.add_stream("aac", rate=RATE, layout="mono") for _ in range(2)]
        tracks[1].disposition = av.stream.Disposition.default.value
        for track, samples in zip(tracks, (vowel(90), SPEECH), strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None].astype("f4"), "flt", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            output.mux([*track.encode(frame), *track.encode(None)])
    assert_is_the_speech(load_audio(tmp_path / "x"), likeness=0.95)


def test_padding_after_an_mp3_is_no_damage(tmp_path):
    path = encode(tmp_path / "x.mp3", SPEECH, *CODECS["mp3"])
    path.write_bytes(path.read_bytes() + bytes(3000))
    assert_is_the_speech(load_audio(path), likeness=0.95)


def test_tags_in_another_encoding(tmp_path):
    path = encode(tmp_path / "x.flac", SPEECH, *CODECS["flac"])
    path.write_bytes(path.read_bytes().replace(b"=Lavf", "=Läuf".encode("cp1252")))
    assert b"\xe4uf" in path.read_bytes()
    assert_is_the_speech(load_audio(path))


def test_only_the_size_of_the_samples_tells_whether_a_wav_is_whole(tmp_path):
    soundfile.write(path := tmp_path / "x.wav", SPEECH, RATE)
    plain, notes = path.read_bytes(), b"note\x09\0\0\0metadata!\0" * 300
    too_large = (2 * len(plain)).to_bytes(4, "little")
    content = plain[:4] + too_large + plain[8:36] + notes + plain[36:]
    path.write_bytes(content)
    assert_is_the_speech(load_audio(path))
    path.write_bytes(content[:-20_000])
    with pytest.raises(AudioError, match="cut off"):
        load_audio(path)


def test_amr(tmp_path):
    """No encoder is at hand, but any 31 bytes are 20 ms of sound at 12.2 kbit/s."""
    rng = np.random.default_rng(0)
    content = b"#!AMR\n" + b"".join(b"\x3c" + rng.bytes(31) for _ in range(100))
    (tmp_path / "x.amr").write_bytes(content)
    assert len(load_audio(tmp_path / "x.amr")) == 2 * RATE
    (tmp_path / "x.amr").write_bytes(content[:-50])
    with pytest.raises(AudioError, match="cut off"):
        load_audio(tmp_path / "x.amr")


def test_a_streamed_wav_has_no_length_but_is_whole(tmp_path):
    soundfile.write(path := tmp_path / "x.wav", SPEECH, RATE)
    for unknown in (b"\xff" * 4, bytes(4)):
        content = path.read_bytes()
        path.write_bytes(content[:4] + unknown + content[8:40] + unknown + content[44:])
        assert_is_the_speech(load_audio(path))


@pytest.mark.filterwarnings("ignore:Chunk")
def test_files_that_others_wrote():
    folder = Path(scipy.io.__file__).parent / "tests" / "data"
    for name in (
        "44100Hz-2ch-32bit-float-be",
        "48000Hz-2ch-64bit-float-le-wavex",
        "8000Hz-le-2ch-1byteu",
    ):
        rate, samples = scipy.io.wavfile.read(path := folder / f"test-{name}.wav")
        assert_allclose(load_audio(path, rate), load_audio((samples, rate), rate), atol=1e-6)
    for name in ("early-eof", "early-eof-no-data", "incomplete-chunk"):
        with pytest.raises(AudioError, match=r"cut off|no samples"):
            load_audio(folder / f"test-44100Hz-le-1ch-4bytes-{name}.wav")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such file"),
        (Path.mkdir, "not a regular file"),
        (Path.touch, "is empty"),
        (lambda path: path.write_text("<html>404</html>" * 99), "not audio"),
        (lambda path: soundfile.write(path, np.zeros(0), RATE), "no samples"),
        (lambda path: soundfile.write(path, np.full(RATE, 0.1), 44_100), "digital silence"),
        (lambda path: soundfile.write(path, [0.1, np.nan], RATE, "FLOAT"), "NaN"),
    ],
)
def test_unusable_files(tmp_path, make, cause):
    make(tmp_path / "x.wav")
    with pytest.raises(AudioError, match=rf"x\.wav: .*{cause}"):
        load_audio(tmp_path / "x.wav")


def test_nothing_but_the_named_file_is_opened(tmp_path, monkeypatch):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", SPEECH, RATE)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.mp3"
        Path("list.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"
        )
        Path("list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
        for source in (url, "list.m3u8", "list.wav", "concat:other.wav", "file:other.wav"):
            with pytest.raises(AudioError):
                load_audio(source)
        server.shutdown()
    assert not requests


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / "x.wav")
    with pytest.raises(AudioError, match="not a regular file"):
        load_audio(tmp_path / "x.wav")


def test_signals_of_any_type_and_channel_order():
    stereo = np.outer(soxr.resample(SPEECH, RATE, 48_000), [1.2, 0.8])
    for samples in (
        stereo,
        stereo.T,
        (stereo * 2**15).astype("i2"),
        (stereo * 128 + 128.5).astype("u1"),
    ):
        assert_is_the_speech(load_audio((samples, 48_000)))
        assert_array_equal(load_audio((48_000, samples)), load_audio((samples, 48_000)))
    with pytest.raises(AudioError, match="sample rate, 0,"):
        load_audio((stereo, 0))
    with pytest.raises(TypeError, match="pair"):
        load_audio(stereo)


def test_too_long_is_refused_from_the_header(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "x.wav", np.zeros(1000 * (2 * 3600 + 1)), 1000, "PCM_U8")
    monkeypatch.delattr(soxr, "ResampleStream")  # decoding would need it
    with pytest.raises(AudioError, match="limit of 2 hours"):
        load_audio(tmp_path / "x.wav")


@pytest.mark.parametrize("seconds", [0.5, 0.7, 1.3, 10])
def test_windows_cover_everything(seconds):
    times, windows = split_windows((SPEECH, RATE), seconds)
    assert_array_equal(np.concatenate([x for x, _ in windows]), SPEECH.astype(np.float32))
    assert_allclose(np.diff(times)[:, 0] * RATE, [len(x) for x, _ in windows])
