import json
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file, save_file
from scipy.special import ndtr
from signals import RATE, vowel
from threadpoolctl import threadpool_limits

import skae
from skae.audio import SpeechEmbedding
from skae.audio._pretrained import hub, waveform, whisper
from skae.audio._pretrained.checkpoint import Checkpoint

TINY = "openai/whisper-tiny"


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers")


def tiny(**options):
    return SpeechEmbedding(TINY, **{"layers": 2, "cache": False} | options)


def utterance(*pitches):
    return np.hstack([vowel(pitch, seconds=0.4, noise=0.02) for pitch in pitches])


@pytest.fixture
def folder(tmp_path):
    """Whisper tiny's config, and the tensors of its first layer alone."""
    source = Checkpoint.find(TINY, None)[0]
    tensors = {
        name: tensor
        for file in source.fetch(1)
        for name, tensor in load_file(file).items()
        if name.startswith(("model.encoder.conv", "model.encoder.embed", "model.encoder.layers.0"))
    }
    save_file(tensors, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_bytes((source.folder() / "config.json").read_bytes())
    return tmp_path


def test_gelu():
    x = np.r_[np.linspace(-12, 12, 70_001), -1e4, 1e4].astype(np.float32)
    assert_allclose(whisper.gelu(x.copy()), x * ndtr(x.astype(float)), atol=5e-6, rtol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("n_samples", [RATE // 10, 23_456, 30 * RATE])
def test_the_states_are_those_of_transformers(transformers, n_samples):
    signal = np.resize(utterance(110, 240, 170), n_samples).astype(np.float32)
    prepare = transformers.AutoFeatureExtractor.from_pretrained(TINY)
    bands = prepare(signal, sampling_rate=RATE, padding="longest", return_tensors="pt")
    encoder = transformers.AutoModel.from_pretrained(TINY).encoder
    # It insists on as many frames as it has positions.
    n_frames = encoder.config.max_source_positions = bands.input_features.shape[2] // 2
    encoder.embed_positions.num_embeddings = n_frames
    theirs = encoder(bands.input_features, output_hidden_states=True).hidden_states[:4]
    theirs = np.vstack([state.detach() for state in theirs])

    ours = whisper.WhisperEncoder(Checkpoint.find(TINY, None)[0], 3)
    for emphasis in (
        np.ones(n_frames),
        np.arange(n_frames) == 0,
        np.arange(n_frames) == n_frames - 1,
    ):
        means, weight = ours.average(signal, {n_frames: emphasis.astype(np.float32)}.get)
        assert weight == emphasis.sum()
        assert_allclose(means, np.average(theirs, 1, emphasis), atol=2e-4, rtol=2e-4)


def test_a_row_does_not_depend_on_its_neighbours_or_on_threads():
    clips = [vowel(100 + 30 * n, seconds=0.02 + 0.13 * n, noise=0.05) for n in range(7)]
    embedding = tiny().fit(clips)
    alone = np.vstack([embedding.transform([clip]) for clip in clips])
    assert_array_equal(embedding.transform(clips), alone)
    with threadpool_limits(2):
        assert_array_equal(embedding.transform(clips[::2]), alone[::2])


def test_a_name_says_what_its_column_holds():
    second, fourth = (tiny(layers=n).fit_transform([vowel()])[0] for n in (2, 4))
    both = tiny(layers=[4, 2]).set_output(transform="pandas").fit_transform([vowel()]).iloc[0]
    assert_allclose(both.filter(like="layer2_to_4.weighted_mean."), fourth - second, atol=1e-4)
    assert_array_equal(both.filter(like="layer4.weighted_mean."), fourth)


def test_a_pause_changes_far_less_than_another_voice():
    speech = utterance(110, 140, 120)
    paused = np.insert(speech, len(speech) // 2, np.zeros(RATE))
    plain, same, other = tiny().fit_transform([speech, paused, utterance(130, 165, 140)])
    assert np.linalg.norm(same - plain) < np.linalg.norm(other - plain) / 3


def test_a_stored_model_keeps_its_revision_and_long_speech_counts_to_its_end(tmp_path):
    start = np.resize(vowel(), 31 * RATE)
    clips = [np.r_[start, vowel(pitch, seconds=3)] for pitch in (100, 400)]
    skae.save(fitted := tiny(layers=1).fit(clips), tmp_path / "x.skae")
    loaded = skae.load(tmp_path / "x.skae")
    assert len(loaded.revision_) == 40
    assert_array_equal(rows := loaded.transform(clips), fitted.transform(clips))
    assert np.abs(rows[0] - rows[1]).max() > 0.01


@pytest.mark.slow
def test_once_downloaded_whisper_needs_neither_the_network_nor_the_extra():
    expected = tiny().fit_transform([np.sin(np.arange(9000))]).sum()
    code = f"""
import socket, sys
import numpy as np
from skae.audio import SpeechEmbedding
def refuse(*args, **kwargs): sys.exit("it tried to connect")
socket.getaddrinfo = socket.socket.connect = refuse
embedding = SpeechEmbedding({TINY!r}, layers=2, cache=False)
print(embedding.fit_transform([np.sin(np.arange(9000))]).sum())
assert not {{"librosa", "torch", "transformers"}} & set(sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", code])
    assert float(printed) == pytest.approx(expected)


def test_only_the_layers_in_use_are_read(folder):
    rows = SpeechEmbedding(folder, layers=1).fit_transform([vowel()])
    assert_array_equal(rows, tiny(layers=1).fit_transform([vowel()]))
    with pytest.raises(ValueError, match=r"lack model\.encoder\.layers\.1\."):
        SpeechEmbedding(folder, layers=2).fit_transform([vowel()])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_shards_of_half_precision(folder, dtype):
    expected = SpeechEmbedding(folder, layers=1).fit_transform([vowel(noise=0.05)])
    tensors = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    places = {name: f"model-{at % 2}.safetensors" for at, name in enumerate(tensors)}
    for file in set(places.values()):
        save_file({x: tensors[x].astype(dtype) for x in places if places[x] == file}, folder / file)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    rows = SpeechEmbedding(folder, layers=1).fit_transform([vowel(noise=0.05)])
    assert np.linalg.norm(rows - expected) < 0.01 * np.linalg.norm(expected)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_quantised_weights_are_refused(folder, dtype):
    tensors = load_file(folder / "model.safetensors")
    weights = tensors[name := "model.encoder.layers.0.fc1.weight"]
    scale = np.abs(weights).max(axis=1, keepdims=True) / 127
    tensors |= {name: (weights / scale).astype("int8").view(dtype), f"{name}_scale": scale}
    save_file(tensors, folder / "model.safetensors")
    with pytest.raises(ValueError, match=r"is quantised: .*fc1\.weight is stored as [IU]8"):
        SpeechEmbedding(folder, layers=1).fit_transform([vowel()])


def test_damaged_and_absent_files_are_named(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:100_000])
    with pytest.raises(ValueError, match=r"model\.safetensors is damaged"):
        SpeechEmbedding(folder, layers=1).fit_transform([vowel()])
    weights.unlink()
    with pytest.raises(ValueError, match=r"has no model\.safetensors"):
        SpeechEmbedding(folder, layers=1).fit_transform([vowel()])
    (folder / "config.json").write_text("{")
    with pytest.raises(ValueError, match=r"config\.json is damaged"):
        SpeechEmbedding(folder).fit([vowel()])


def test_a_waveform_model_asks_for_the_extra(tmp_path, monkeypatch):
    config = {
        "conv_stride": [5],
        "hidden_size": 8,
        "num_hidden_layers": 2,
        "num_attention_heads": 1,
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr(waveform, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"\[embedding\]"):
        SpeechEmbedding(tmp_path).fit([vowel()])


def write_wav2vec2(transformers, folder):
    config = transformers.Wav2Vec2Config(
        hidden_size=16, num_hidden_layers=3, num_attention_heads=2, conv_dim=(8,) * 7
    )
    transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)


@pytest.mark.slow
def test_a_waveform_model_from_a_folder(transformers, tmp_path):
    write_wav2vec2(transformers, tmp_path)
    embedding = SpeechEmbedding(tmp_path, layers=(1, 3), cache=False)
    rows = embedding.fit_transform([vowel(), vowel()[:200]])
    assert rows.shape == (2, 32)
    first = SpeechEmbedding(tmp_path, layers=1).fit_transform([vowel()])[0]
    assert_allclose(rows[0, 16:] - rows[0, :16], first, atol=1e-6)
    with pytest.raises(ValueError, match="layers must be an integer between 1 and 3"):
        SpeechEmbedding(tmp_path, layers=4).fit([vowel()])
    write_wav2vec2(transformers, tmp_path)
    with pytest.raises(ValueError, match="no longer holds"):
        embedding.transform([vowel()])


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["absent", "misshapen"])
def test_missing_weights_are_not_made_up(transformers, tmp_path, fault):
    write_wav2vec2(transformers, tmp_path)
    tensors = load_file(tmp_path / "model.safetensors")
    tensor = tensors.pop(name := "wav2vec2.feature_projection.projection.weight")
    tensors |= {name: tensor[:3]} if fault == "misshapen" else {}
    save_file(tensors, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(ValueError, match=r"lack 1 .* feature_projection\.projection\.weight"):
        SpeechEmbedding(tmp_path).fit_transform([vowel()])


@pytest.mark.slow
def test_a_model_on_the_hub_may_have_a_processor_config(transformers, tmp_path, monkeypatch):
    import huggingface_hub
    from huggingface_hub.utils import filter_repo_objects

    write_wav2vec2(transformers, remote := tmp_path / "remote")
    expected = SpeechEmbedding(remote).fit_transform([vowel()])
    settings = json.loads((remote / "preprocessor_config.json").read_text())
    (remote / "preprocessor_config.json").unlink()
    (remote / "processor_config.json").write_text(json.dumps({"feature_extractor": settings}))
    (snapshot := tmp_path / ("0" * 40)).mkdir()

    def download(model, revision, allow_patterns):
        for name in filter_repo_objects(os.listdir(remote), allow_patterns=allow_patterns):
            (snapshot / name).write_bytes((remote / name).read_bytes())
        return snapshot

    monkeypatch.setattr(hub, "locate", lambda *_: ("", 0, ""))
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda x, name, **_: download(x, None, name) / name
    )
    assert_array_equal(SpeechEmbedding("a/b").fit_transform([vowel()]), expected)
