"""From a corpus to a result and its files in one call: all that the commands do."""

import lazy_loader

# Names load on first use, so that labelling imports neither the statistics nor matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
