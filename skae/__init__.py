"""Sparse and stacked autoencoders for scikit-learn, and speech emotion recognition with them."""

import lazy_loader

__version__ = "0.4.0"

# Names load on first use, from the imports in __init__.pyi, so that `skae --help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
