"""A grid search over the sparsity parameters, where the choice matters: few labels, and a curve.

The task is to tell odd from even digits in scikit-learn's 8 × 8 images, from 200 labels. No
straight line parts them, and a sparse network draws the curve better than a dense one.

python examples/sparsity_search.py
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler

from skae import StackedAutoencoderClassifier

X, digit = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(X, digit % 2, test_size=0.5, random_state=0)

model = Pipeline(
    [("features", MaxAbsScaler()), ("classifier", StackedAutoencoderClassifier(random_state=0))]
)
proportions = [0.03, 0.1, 0.2, 0.3, 0.5]
search = GridSearchCV(
    model,
    {"classifier__sparsity_proportion": proportions, "classifier__sparsity_weight": [0, 1, 4]},
    cv=StratifiedShuffleSplit(4, train_size=200, test_size=0.7, random_state=0),
    refit=False,
)
results = pd.DataFrame(search.fit(X, y).cv_results_)

figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
for weight, line in results.groupby("param_classifier__sparsity_weight"):
    scores, spread = 100 * line["mean_test_score"], 100 * line["std_test_score"]
    axes.plot(proportions, scores, "o-", label=weight or "0, no sparsity")
    axes.fill_between(proportions, scores - spread, scores + spread, alpha=0.15)
axes.set(title="Odd or even digit, from 200 labels", xlabel="sparsity_proportion")
axes.set_ylabel("accuracy, % (± one deviation over splits)")
axes.legend(title="sparsity_weight")
figure.savefig("sparsity-search.png", dpi=110)

# The best of several scores is too hopeful, so the choice is tested on rows that had no say in it.
choices = {"no sparsity": {"classifier__sparsity_weight": 0}, "chosen": search.best_params_}
for name, choice in choices.items():
    score = model.set_params(**choice).fit(X[:200], y[:200]).score(X_test, y_test)
    print(f"{name}: {score:.1%} on new rows, with {choice}")
