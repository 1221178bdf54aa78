"""Build with: sphinx-build -W docs docs/_build"""

import skae

project = "skae"
release = skae.__version__
copyright = "2026, the skae developers"

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]
exclude_patterns = ["_build"]
html_theme = "furo"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False
numpydoc_attributes_as_param_list = True
# The docstring of the inherited `score` links to labels in scikit-learn's own manual.
suppress_warnings = ["ref.ref"]

# scikit-learn generates these methods, and documents them itself.
_GENERATED = (
    "get_metadata_routing, get_params, set_params, set_output, fit_transform, set_fit_request, "
    "set_score_request, set_transform_request, set_inverse_transform_request"
)
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator, BaseException",
    "exclude-members": _GENERATED,
}
