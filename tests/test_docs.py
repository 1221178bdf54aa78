"""The code in docstrings, in the manual and in examples/ runs."""

import doctest
import inspect
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import run
from matplotlib import pyplot

import skae
from skae.datasets import Corpus, make_speech_corpus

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


@pytest.fixture
def copied_corpus(corpus, tmp_path_factory, monkeypatch):
    """Most examples start by making the same synthetic corpus. A copy of it takes no time."""

    def copy(directory=None, *, random_state=0):
        if random_state != 0:
            return make_speech_corpus(directory, random_state=random_state)
        folder = Path(directory or tmp_path_factory.mktemp("copy")).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        for file in (corpus.sheet, *corpus.paths):
            shutil.copy(file, folder)
        paths = [folder / path.name for path in corpus.paths]
        return Corpus(corpus.table.assign(path=paths), folder / corpus.sheet.name)

    monkeypatch.setattr(skae.datasets, "make_speech_corpus", copy)


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.slow] * (x in DOWNLOADS)) for x in PUBLIC]
)
def test_docstring(name, request):
    if name.endswith("clear_cache"):
        request.getfixturevalue("empty_cache")
    if not name.endswith("make_speech_corpus"):
        request.getfixturevalue("copied_corpus")
    test = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    assert test.examples
    assert not doctest.DocTestRunner().run(test).failed
    assert name in (ROOT / "docs/api.md").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.usefixtures("copied_corpus")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    """Python blocks share their names. In console blocks, the skae commands are run."""
    names = {}
    for kind, code in BLOCK.findall(page.read_text("utf-8")):
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        for command in re.findall(r"^\$ skae (.*)", code.replace("\\\n", ""), re.MULTILINE):
            run(*shlex.split(command))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "says", "n_pictures"),
    [
        ("study_recipe --epochs 8", "defaults, emotion: Above chance", 14),
        ("sparsity_search", "After fine-tuning, sparse: 9", 1),
        ("own_folder", "→ angry", 0),
        ("annotated_recordings", "predicted", 1),
        ("digit_parts", "", 1),
        ("speech_units", "excite it most", 0),
        ("edge_detectors", "mean activation 0.0", 1),
    ],
)
def test_example(command, says, n_pictures):
    name, *options = command.split()
    script = [sys.executable, "-X", "utf8", ROOT / "examples" / f"{name}.py", *options]
    assert says in subprocess.check_output(script, encoding="utf-8")
    assert len(list(Path().rglob("*.png"))) == n_pictures
