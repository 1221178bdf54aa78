"""Synthetic sounds with known answers, and files made of them."""

import av
import numpy as np
import soxr
from scipy.signal import lfilter

RATE = 16_000


def vowel(
    pitch=200,
    formants=(700, 1300, 2600),
    seconds=0.8,
    jitter=0.0,
    shimmer=0.0,
    noise=0.0,
    higher=(3700, 4700, 5800, 6900),
):
    """Pulses through resonators. Successive periods and heights differ by `jitter`, `shimmer`."""
    fine = 8 * RATE
    alternate = (-1.0) ** np.arange(int(seconds * pitch))
    times = np.cumsum((1 + jitter / 2 * alternate) / pitch)
    pulses = np.zeros(int(times[-1] * fine) + fine // 200)
    at = times * fine
    for offset, share in ((0, 1 - at % 1), (1, at % 1)):
        pulses[at.astype(int) + offset] = share * (1 + shimmer / 2 * alternate)
    sound = lfilter([1], [1, -0.9], soxr.resample(pulses, fine, RATE))
    for formant in (*formants, *higher):
        pole = np.exp((-np.pi * (60 + 0.04 * formant) + 2j * np.pi * formant) / RATE)
        sound = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], sound)
    sound = (sound - sound.mean()) / sound.std()
    return 0.1 * (sound + noise * np.random.default_rng(0).standard_normal(len(sound)))


def intoned(sound, depth=50):
    """Played now faster and now slower, so that its pitch moves as a speaker's does."""
    at = np.arange(len(sound))
    return np.interp(at + depth * np.sin(2 * np.pi * 3 * at / RATE), at, sound)


def encode(
    path, signal, container, codec, rate=RATE, bit_rate=None, video=False, layout="mono", **options
):
    """Write a 16 kHz mono signal through FFmpeg."""
    samples = soxr.resample(np.asarray(signal, np.float32), RATE, rate)
    channels = np.tile(samples, (av.AudioLayout(layout).nb_channels, 1))
    with av.open(str(path), "w", container, options=options) as output:
        picture = output.add_stream("mpeg4", rate=5, width=16, height=16) if video else None
        track = output.add_stream(codec, rate=rate, layout=layout)
        if bit_rate:
            track.codec_context.bit_rate = bit_rate
            if codec == "libmp3lame":  # at a constant 128 kbit/s, PyAV 19.2's cannot be flushed
                track.codec_context.options = {"abr": "1"}
        frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*track.encode(frame), *track.encode(None)])
        if picture:
            black = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            output.mux([*picture.encode(black), *picture.encode(None)])
    return path


def record(path, container, codec, stretches, picture_start=None, rate=48_000, **options):
    """Write 16 kHz sound as a recorder would. `stretches` maps times on its clock to signals."""
    with av.open(str(path), "w", container, options=options) as output:
        packets = []
        if picture_start is not None:
            kind = {"webm": "libvpx", "flv": "flv", "mpeg": "mpeg2video"}.get(container, "mpeg4")
            picture = output.add_stream(kind, rate=25, width=16, height=16)
        track = output.add_stream(codec, rate=rate, layout="mono")
        track.codec_context.bit_rate = 64_000
        if picture_start is not None:
            end = max(start + len(signal) / RATE for start, signal in stretches.items())
            for number in range(round(25 * picture_start), round(25 * end)):
                black = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
                black.pts = number
                packets += picture.encode(black)
            packets += picture.encode(None)
        output.start_encoding()
        size = track.codec_context.frame_size or rate // 50
        for start, signal in stretches.items():
            samples = soxr.resample(np.asarray(signal, np.float32), RATE, rate)
            for at in range(0, len(samples) - size + 1, size):
                frame = av.AudioFrame.from_ndarray(samples[None, at : at + size], "fltp", "mono")
                frame.sample_rate, frame.pts = rate, round(start * rate) + at
                packets += track.encode(frame)
        packets += track.encode(None)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path
