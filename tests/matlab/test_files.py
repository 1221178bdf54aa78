import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat
from scipy.special import expit, softmax

import skae
from skae.matlab import export_matlab, load_matlab

matio = pytest.importorskip("matio")


def cell(*items):
    return np.fromiter(items, dtype=object).reshape(1, -1)


def mapminmax(port, offset, gain, ymin):
    settings = np.empty((1, 1), [(name, object) for name in ("xoffset", "gain", "ymin")])
    settings[0, 0] = offset[:, None], gain[:, None], np.array([[ymin]])
    port[0, 0]["processFcns"], port[0, 0]["processSettings"] = (
        cell(np.array(["mapminmax"])),
        cell(settings),
    )


@pytest.fixture
def edit(real_data, monkeypatch):
    """Return a real file's path and its network, whose edits `load_matlab` will then see."""

    def edit(name):
        variables = matio.load_from_mat(str(path := real_data / "matlab" / f"{name}.mat"))
        monkeypatch.setattr("matio.load_from_mat", lambda _: variables)
        network = (
            variables["deepnet"]
            if name == "stacked"
            else variables["autoenc"].properties["Network"]
        )
        return path, network[0, 0]

    return edit


def by_hand(network, X):
    matrices = [
        network["IW"][0, 0],
        *(network["LW"][i + 1, i] for i in range(len(network["b"]) - 1)),
    ]
    for matrix, bias in zip(matrices, network["b"].flat, strict=True):
        X = expit(z := X @ matrix.T + bias.T)
    return z


def test_gives_matlabs_own_codes_also_after_saving(real_data, tmp_path):
    folder = real_data / "matlab"
    X = loadmat(folder / "autoencoder_input.mat")["NData"][:, :78]
    skae.save(load_matlab(folder / "autoencoder.mat"), tmp_path / "x.skae")
    model = skae.load(tmp_path / "x.skae")
    assert_allclose(
        model.transform(X), loadmat(folder / "autoencoder_codes.mat")["Enc"].T, 0, 1e-12
    )
    before = model.score(X[:500])
    assert model.set_params(max_iter=40).fit(X[:500]).score(X[:500]) > before


@pytest.mark.parametrize("scaled", [False, True])
def test_a_stacked_network_predicts_and_fine_tunes(edit, scaled, tmp_path):
    path, network = edit("stacked")
    rng = np.random.default_rng(0)
    X = inputs = rng.uniform(0, 255, (40, 108))
    if scaled:
        mapminmax(network["inputs"][0, 0], offset := rng.random(108), gain := rng.random(108), -1.0)
        inputs = (X - offset) * gain - 1
    model = load_matlab(path)
    assert_allclose(model.predict_proba(X), softmax(by_hand(network, inputs), axis=1), 0, 1e-12)
    y = np.argsort(X[:, :54].sum(axis=1)).argsort() // 8
    skae.save(model.fit(X, y), tmp_path / "x.skae")
    assert skae.load(tmp_path / "x.skae").score(X, y) > 0.9


def test_an_autoencoders_input_and_output_scaling(edit):
    path, network = edit("autoencoder")
    offset, gain, *X = np.random.default_rng(0).uniform(0.5, 2, (9, 78))
    mapminmax(network["inputs"][0, 0], offset, gain, -1.0)
    mapminmax(network["outputs"][0, 1], 3 * offset, gain / 2, 0.0)
    model, expected = load_matlab(path), expit(by_hand(network, (X - offset) * gain - 1))
    assert_allclose(model.inverse_transform(model.transform(X)), expected / (gain / 2) + 3 * offset)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x["layers"][1, 0]["transferFcn"].fill(np.array(["tansig"])), "a tansig layer"),
        (lambda x: x["layerConnect"].fill(True), "not one chain"),
        (lambda x: x["numInputDelays"].fill(2), "delays"),
    ],
)
def test_says_what_it_cannot_represent(edit, change, message):
    path, network = edit("stacked")
    change(network)
    with pytest.raises(ValueError, match=f"deepnet cannot be represented.*{message}"):
        load_matlab(path)


def test_other_files(tmp_path):
    savemat(tmp_path / "x.mat", {"W": np.eye(2)})
    with pytest.raises(ValueError, match=r"x\.mat: it holds no Autoencoder"):
        load_matlab(tmp_path / "x.mat")
    (tmp_path / "x.mat").write_text("text " * 99)
    with pytest.raises(ValueError, match=r"x\.mat: it is not a MATLAB file"):
        load_matlab(tmp_path / "x.mat")


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")
@pytest.mark.parametrize("kind", ["Classifier", "Regressor", ""])
def test_the_manuals_script_runs_the_export_in_octave(wine, tmp_path, kind, pytestconfig):
    X, y = wine
    model = getattr(skae, f"StackedAutoencoder{kind}")(
        (9, 5), activation=("satlin", "logistic"), sparsity_weight=(1, 1), random_state=0
    )
    export_matlab(
        model.fit(X, np.array(list("abc"))[y] if kind == "Classifier" else y),
        tmp_path / "model.mat",
    )
    savemat(tmp_path / "x.mat", {"x": X.T})
    script = (
        (pytestconfig.rootpath / "docs/matlab.md")
        .read_text("utf-8")
        .split("```matlab")[1]
        .split("```")[0]
    )
    (tmp_path / "run_it.m").write_text(f"load x.mat\n{script}\nsave -v6 a.mat a\n")
    subprocess.run(["octave-cli", "--norc", "run_it.m"], cwd=tmp_path, check=True)
    if kind == "Classifier":
        expected = model.predict_proba(X)
        assert_array_equal(
            np.concatenate(loadmat(tmp_path / "model.mat")["classes"][0]), list("abc")
        )
    else:
        expected = (
            model.predict(X)[:, None] if kind else model.inverse_transform(model.transform(X))
        )
    assert_allclose(loadmat(tmp_path / "a.mat")["a"].T, expected, atol=1e-10)
