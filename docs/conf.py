"""Sphinx settings. Build with ``sphinx-build -W docs docs/_build``."""

from protoseq import __version__

project = "protoseq"
release = __version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]
exclude_patterns = ["_build"]
myst_heading_anchors = 3
autodoc_member_order = "groupwise"
autodoc_typehints = "none"
numpydoc_show_class_members = False
html_theme = "alabaster"
html_theme_options = {"page_width": "1150px"}
