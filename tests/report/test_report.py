from xml.etree import ElementTree

import numpy as np
from simulation import World
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from skae import StackedAutoencoderClassifier
from skae.evaluation import evaluate, learning_curve
from skae.report import make_report

MARKUP = "<b>$x"


def test_a_report_of_any_classifier_says_what_was_done(tmp_path):
    X, y, speakers = World("diagnosis", 3).draw(np.random.default_rng(0), 12)
    y, search = np.array([MARKUP, "control"])[y], GridSearchCV(SVC(), {"C": [1, 3]})
    options = {"speakers": speakers, "cv": 3}
    result = evaluate(search, X, y, covariates={MARKUP: speakers // 6}, importance=True, **options)
    report = make_report(result, MARKUP, learning_curve=learning_curve(SVC(), X, y, **options))
    assert list(report.figures) == ["confusion", "roc", "speakers", "importance", "learning-curve"]
    assert MARKUP not in report.html
    assert all(x in report.methods for x in ("a SVC", "3 folds", "chose C", "DeLong"))
    assert not any(x in report.html for x in ("16 kHz", "autoencoder", "Lin, L.", "embedding"))

    report.save(tmp_path / "new")
    assert (tmp_path / "new" / "report.html").read_text("utf-8") == report.html
    texts = ElementTree.parse(tmp_path / "new" / "figures" / "confusion.svg").getroot().itertext()
    assert MARKUP in texts


def test_a_report_of_held_out_ratings():
    X, y, speakers = World("severity", 5).draw(np.random.default_rng(0), 40)
    sides = np.where(speakers < 25, "train", "test")
    result = evaluate(Ridge(), X, y, speakers=speakers, cv=sides)
    report = make_report(result)
    assert list(report.figures) == ["ratings", "speakers"]
    assert f"concordance of <b>{result.ccc:.2f}</b>" in report.html
    assert "by 15 speakers" in report.html
    assert f"trained on {np.sum(speakers < 25)} rows" in report.methods
    assert not any(x in report.methods for x in ("folds", "ridge model", "Wilson"))


def test_a_network_that_collapsed_is_told_apart_from_the_model():
    X, y, speakers = World("emotions", 3).draw(np.random.default_rng(0), 4)
    model = StackedAutoencoderClassifier(3, fine_tune_alpha=1e4)
    result = evaluate(model, X, y, speakers=speakers, cv=2)
    assert result.verdict == "above chance"
    (finding,) = (x for x in result.findings if x.kind == "fit")
    assert "network has collapsed" in finding.message
    assert result.baselines.loc["network alone", "uar"] == result.chance
    html = make_report(result).html
    assert "linear part alone (LDA)" in html
    assert "<th>LDA</th>" not in html
