"""Files that earlier releases wrote, and the declarations that keep them readable."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from signals import vowel
from sklearn.base import BaseEstimator, clone
from stored_inputs import INPUTS, LABELS, outputs, table

import skae
from skae._utils.stored import DECLARATIONS

STORED = Path(__file__).parent / "stored"
FILES = [
    pytest.param(
        path,
        id=f"{path.parent.name}-{path.stem}",
        marks=[pytest.mark.slow] * ("embed" in path.stem),
    )
    for path in sorted(STORED.glob("*/*.skae"))
]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.mark.parametrize("path", FILES)
def test_a_stored_model_predicts_as_it_did_also_when_saved_again(path, tmp_path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    X = INPUTS[expected["input"]]()
    skae.save(model := skae.load(path), tmp_path / "again.skae")
    found = outputs(model, X)
    if path.stem == "classifier" and path.parent.name == "format-2":
        # The last row is unfamiliar. It faded to the prior then, which could turn its label.
        assert model.score_samples(X)[-1] < model.offset_
        for method in ("predict", "predict_proba"):
            expected["outputs"][method][-1] = found[method][-1]
    for method, values in expected["outputs"].items():
        if np.array(values).dtype.kind == "U":
            assert found[method] == values
        else:  # features are measured in single precision
            assert_allclose(
                found[method], values, atol=1e-6 if expected["input"] == "table" else 5e-3
            )
    assert outputs(skae.load(tmp_path / "again.skae"), X) == found
    clone(model)  # which needs every parameter


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["stacked", "pretrained", "matlab-stack"])
def test_a_model_of_format_1_can_be_trained_again(name, tmp_path):
    model = skae.load(STORED / "format-1" / f"{name}.skae")
    skae.save(model.set_params(fine_tune_iter=5).fit(table(0), LABELS), tmp_path / "again.skae")
    assert outputs(skae.load(tmp_path / "again.skae"), table(1)) == outputs(model, table(1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["acoustic", "two-stage"])
def test_the_first_files_of_format_1(name):
    model = skae.load(STORED / f"format-1-{name}.skae")
    clips = [vowel(pitch, noise=0.05) for pitch in (130, 210, 330)]
    if model[0].has_speakers_:
        clips = pd.DataFrame({"recording": clips, "speaker": "new"})
    expected = json.loads((STORED / "format-1-predictions.json").read_text())[name]
    assert_array_equal(model.predict(clips), expected["labels"])
    assert_allclose(model.predict_proba(clips), expected["probabilities"], atol=0.005)


def test_no_memory_folder_comes_from_a_file_of_format_1():
    assert skae.load(STORED / "format-1/classifier.skae").memory is None
    search = skae.load(STORED / "format-1/search.skae")
    assert search.estimator.memory is search.best_estimator_.memory is None


def test_every_public_estimator_is_stored_under_its_public_name():
    public = {
        f"{module.__name__}.{name}": found
        for module in (skae, skae.audio)
        for name in module.__all__
        if isinstance(found := getattr(module, name), type)
        and issubclass(found, BaseEstimator)
        and found is not skae.audio.ClipTransformer
    }
    assert {name: DECLARATIONS[name].cls for name in public} == public
