import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
from simulation import World
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from skae import StackedAutoencoderClassifier, TwoStageClassifier
from skae.evaluation import evaluate, learning_curve
from skae.report import Report, make_report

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


def test_most_figures_of_the_networks_are_drawn_on_request(tmp_path):
    X, y, speakers = World("emotions", 3).draw(np.random.default_rng(0), 4)
    network = StackedAutoencoderClassifier(3, fine_tune_iter=5)
    options = {"speakers": speakers, "categories": np.arange(len(X)) % 2, "n_permutations": 20}
    result = evaluate(TwoStageClassifier(network, network), X, y, cv=2, **options)
    usual, full = make_report(result), make_report(result, all_figures=True)
    of_networks = [
        f"{stage}-{name}"
        for stage in ("category", "labels-1", "labels-2")
        for name in ("network", "weights", "activations", "loss")
    ]
    assert list(usual.figures)[-2:] == of_networks[:2]
    assert list(full.figures) == [*usual.figures, *of_networks[2:]]
    assert "--all-figures" in usual.html
    assert "--all-figures" not in full.html
    assert make_report(result, all_figures=True, n_jobs=2).figures == full.figures
    full.save(tmp_path)
    assert {path.stem for path in Report.old_figures(tmp_path)} == set(full.figures)


def test_old_figures_are_listed_without_matplotlib(tmp_path):
    code = "import sys, skae.report as r; r.Report.old_figures('.'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "skae.report" in loaded
    assert "matplotlib" not in loaded
