"""The code in docstrings, in the manual and in examples/ runs."""

import doctest
import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

import skae

ROOT = Path(__file__).parents[1]
FOLDERS = "audio datasets evaluation matlab plotting report speech study".split()
NAMES = {
    thing: f"{module.__name__}.{name}"  # the last, and so the shortest, of an object's names
    for module in [*(getattr(skae, folder) for folder in FOLDERS), skae]
    for name in module.__all__
    if inspect.isclass(thing := getattr(module, name)) or inspect.isfunction(thing)
    if thing.__module__.startswith("skae")
}
PUBLIC = {name: thing for thing, name in NAMES.items()}
DOWNLOADS = ["skae.audio.SpeechEmbedding"]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    x
    for x in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(x.read_text("utf-8"))
]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.slow] * (x in DOWNLOADS)) for x in PUBLIC]
)
def test_docstring(name, request):
    if name.endswith("clear_cache"):
        request.getfixturevalue("empty_cache")
    test = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    assert test.examples
    assert not doctest.DocTestRunner().run(test).failed
    assert name in (ROOT / "docs/api.md").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    """Python blocks share their names. In console blocks, the skae commands are run."""
    names = {}
    for kind, code in BLOCK.findall(page.read_text("utf-8")):
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        for command in re.findall(r"^\$ (skae .*)", code, re.MULTILINE):
            subprocess.run([sys.executable, "-m", *shlex.split(command)], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "says", "n_pictures"),
    [
        ("study_recipe", "defaults, emotion: Above chance", 14),
        ("sparsity_search", "with {'classifier__sparsity_proportion': 0.03", 1),
        ("own_folder", "→ angry", 0),
        ("annotated_recordings", "predicted", 1),
        ("edge_detectors", "mean activation 0.0", 1),
    ],
)
def test_example(name, says, n_pictures):
    script = ROOT / "examples" / f"{name}.py"
    assert says in subprocess.check_output([sys.executable, "-X", "utf8", script], encoding="utf-8")
    assert len(list(Path().rglob("*.png"))) == n_pictures
