"""Each digit as the sum of four parts, which top-k units have learnt. Draws digit-parts.png."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from skae import SparseAutoencoder

X = load_digits().data / 16
model = SparseAutoencoder(64, activation="topk", sparsity_proportion=4 / 64, scaling=None)
codes = model.set_params(random_state=0).fit(X[6:]).transform(X[:6])
decoder = model.network_[1]

figure = Figure(figsize=(7, 6.6), layout="constrained")
for image, code, axes in zip(X, codes, figure.subplots(6, 7), strict=False):
    wholes = {
        "new digit": image,
        "restored": model.inverse_transform([code]),
        "= base": decoder.bias,
    }
    units = np.argsort(-code)[:4]
    parts = {f"+ unit {unit}": code[unit] * decoder.weights[unit] for unit in units}
    for ax, (title, pixels) in zip(axes, (wholes | parts).items(), strict=True):
        colours = ("gray_r", 0, 1) if title in wholes else ("RdBu_r", -0.6, 0.6)
        ax.imshow(pixels.reshape(8, 8), colours[0], vmin=colours[1], vmax=colours[2])
        ax.set(xticks=[], yticks=[])
        ax.set_title(title, fontsize=9)
figure.supxlabel("Red adds ink, and blue takes it away.", fontsize=9)
figure.savefig("digit-parts.png", dpi=90)
