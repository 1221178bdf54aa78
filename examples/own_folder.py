"""From a folder of your own, laid out as speaker/label/recording, to a saved model.

    python examples/own_folder.py [FOLDER]

Without a folder, it lays out a synthetic one.
"""

import shutil
import sys
from pathlib import Path

import skae
from skae.audio import find_unusable
from skae.datasets import load_corpus, make_speech_corpus
from skae.evaluation import evaluate

out = Path("example-output")
out.mkdir(exist_ok=True)
folder = Path(sys.argv[1]) if sys.argv[1:] else out / "synthetic"
if not sys.argv[1:]:
    for clip in make_speech_corpus().table.itertuples():
        (folder / clip.speaker / clip.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(clip.path, folder / clip.speaker / clip.label)

corpus = load_corpus(folder, pattern="{speaker}/{label}/*")
unusable = find_unusable(corpus.paths)
corpus = corpus.select([row for row in range(len(corpus)) if row not in unusable])
print(folder, corpus, *unusable.values(), sep="\n")

model = skae.make_speech_model()
print(evaluate(model, corpus.paths, corpus.labels, speakers=corpus.speakers, cv=4))

skae.save(model.fit(corpus.paths, corpus.labels), out / "model.skae")
print(corpus.paths[0].name, "→", *skae.load(out / "model.skae").predict(corpus.paths[:1]))
