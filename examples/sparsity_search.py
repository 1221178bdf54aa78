"""A grid search over the sparsity parameters, and an honest score for its outcome.

python examples/sparsity_search.py [SHEET]
"""

import sys

import pandas as pd
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from skae import StackedAutoencoderClassifier
from skae.audio import AcousticFeatures
from skae.datasets import load_corpus, make_speech_corpus
from skae.evaluation import evaluate

corpus = load_corpus(sys.argv[1]) if sys.argv[1:] else make_speech_corpus()
print("Corpus:", sys.argv[1] if sys.argv[1:] else "synthetic")

search = GridSearchCV(
    make_pipeline(AcousticFeatures(), StackedAutoencoderClassifier(random_state=0)),
    {
        "stackedautoencoderclassifier__sparsity_proportion": [0.1, 0.3],
        "stackedautoencoderclassifier__sparsity_weight": [0.1, 3],
    },
    scoring="balanced_accuracy",
    cv=GroupKFold(2),
    n_jobs=2,
)
search.fit(corpus.paths, corpus.labels, groups=corpus.speakers)
table = pd.DataFrame(search.cv_results_["params"]).rename(columns=lambda x: x.split("__")[1])
print(table.assign(uar=search.cv_results_["mean_test_score"]).round(3))

# The best of several scores is too hopeful. This repeats the search inside each training fold.
print(evaluate(search, corpus.paths, corpus.labels, speakers=corpus.speakers, cv=3))
