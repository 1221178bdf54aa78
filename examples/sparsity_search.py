"""A grid search over sparsity, which shows what it adds to a classifier.

The task is to tell odd from even digits in scikit-learn's 8 × 8 images, from 200 labels. Sparsity
also changes how hard a weight decay bites, so each setting is shown with its own best decay.

python examples/sparsity_search.py
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit, train_test_split

from skae import StackedAutoencoderClassifier

X, digit = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(X, digit % 2, test_size=0.5, random_state=0)

decays = {"fine_tune_alpha": [1e-5, 1e-4, 1e-3, 1e-2]}
grid = [
    {"sparsity_weight": [0], **decays},
    {"sparsity_weight": [1], "sparsity_proportion": [0.03, 0.1, 0.5], **decays},
]
splits = StratifiedShuffleSplit(3, train_size=200, test_size=0.7, random_state=0)
cases = {"The codes as they were pretrained": 0, "After fine-tuning": 100}

figure, panels = plt.subplots(1, 2, figsize=(7.5, 3.4), sharey=True, layout="constrained")
for axes, (title, n_iter) in zip(panels, cases.items(), strict=True):
    model = StackedAutoencoderClassifier(fine_tune_iter=n_iter, guidance=0, random_state=0)
    results = GridSearchCV(model, grid, cv=splits, refit=False).fit(X, y).cv_results_
    scores = pd.DataFrame(results["params"]).assign(
        mean=100 * results["mean_test_score"], spread=100 * results["std_test_score"]
    )
    ranked = scores.sort_values("mean", ascending=False)
    dense, sparse = (ranked[ranked["sparsity_weight"] == weight] for weight in (0, 1))

    line = sparse.groupby("sparsity_proportion").first()
    axes.errorbar(line.index, line["mean"], line["spread"], fmt="o-", capsize=3, label="sparse")
    axes.axhline(dense["mean"].max(), color="grey", linestyle="--", label="no sparsity")
    axes.set(title=title, xlabel="sparsity_proportion")

    # The best of several scores is too hopeful, so each is tested on rows that had no say in it.
    for name, part in (("no sparsity", dense), ("sparse", sparse)):
        choice = results["params"][part.index[0]]
        score = model.set_params(**choice).fit(X[:200], y[:200]).score(X_test, y_test)
        print(f"{title}, {name}: {score:.1%} on new rows, with {choice}")

panels[0].set_ylabel("accuracy, % (± one deviation)")
panels[1].legend(loc="lower right")
figure.savefig("sparsity-search.png", dpi=110)
