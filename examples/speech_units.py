"""Take speech embeddings apart into sparse units, and find those that differ between two labels.

    python examples/speech_units.py [SHEET LABEL LABEL]

With a sheet, the clips are embedded by Whisper, which is downloaded. Without one,
acoustic features of a synthetic corpus stand in for them.
"""

import sys

import numpy as np
import pandas as pd

from skae import SparseAutoencoder
from skae.audio import AcousticFeatures, SpeechEmbedding
from skae.datasets import load_corpus, make_speech_corpus
from skae.evaluation import compare_groups

if sys.argv[1:]:
    sheet, label, reference = sys.argv[1:]
    corpus, features = load_corpus(sheet), SpeechEmbedding("openai/whisper-tiny")
else:
    label, reference = "angry", "sad"
    corpus, features = make_speech_corpus(), AcousticFeatures()

# The units are learnt without labels, so the labels can then test them.
autoencoder = SparseAutoencoder(32, activation="topk", sparsity_proportion=4 / 32, random_state=0)
codes = pd.DataFrame(autoencoder.fit_transform(features.fit_transform(corpus.paths)))

# compare_groups wants each speaker in one group. Here all have both labels, so each speaker lends
# their clips of one label only. Labels of people, such as a diagnosis, need no such step.
labels, speakers = np.asarray(corpus.labels), np.asarray(corpus.speakers)
turn = np.unique(speakers, return_inverse=True)[1] % 2
chosen = labels == np.where(turn, label, reference)
found = compare_groups(
    codes[chosen], labels[chosen], speakers=speakers[chosen], reference=reference
)

for unit, row in found.nsmallest(3, "p_value").iterrows():
    print(f"unit {unit}: {label} less {reference} is {row.effect:+.1f} SD, q = {row.q_value:.3f}")
    print("  the clips that excite it most:")
    for clip, code in codes[int(unit)].nlargest(3).items():
        print(f"    {corpus.paths[clip].name}  {labels[clip]}  {code:.1f}")
