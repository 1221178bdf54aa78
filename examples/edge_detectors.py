"""Sparse codes of patches from photographs are edge detectors.

python examples/edge_detectors.py
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d

from skae import SparseAutoencoder
from skae.plotting import WeightsDisplay

SIDE = 10

# Grey, and at half size, which averages away the JPEG artefacts.
photos = [
    x[:426].reshape(213, 2, 320, 2, 3).mean(axis=(1, 3, 4)) / 255
    for x in load_sample_images().images
]
patches = [extract_patches_2d(x, (SIDE, SIDE), max_patches=20_000, random_state=0) for x in photos]
X = np.concatenate(patches).reshape(-1, SIDE * SIDE)
X -= X.mean(axis=1, keepdims=True)
X = X[X.std(axis=1) > 0.03]  # sky and blur have no edges to learn

# Whitening takes out the smooth shading that would otherwise use up the units.
variances, axes = np.linalg.eigh(np.cov(X.T))
X = X @ (axes / np.sqrt(variances + 0.1)) @ axes.T

model = SparseAutoencoder(
    64, sparsity_proportion=0.035, sparsity_weight=5, alpha=4e-3, scaling=None, random_state=0
).fit(X)
print(f"mean activation {model.transform(X).mean():.3f} after {model.n_iter_} iterations")

Path("example-output").mkdir(exist_ok=True)
display = WeightsDisplay.from_estimator(model, image_shape=(SIDE, SIDE))
display.figure_.savefig("example-output/edge-detectors.png", dpi=80)
