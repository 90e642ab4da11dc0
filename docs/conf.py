"""The manual's site: `make docs` builds it with Sphinx."""

import sys
from pathlib import Path

from relufit import __version__

sys.path.insert(0, str(Path(__file__).parent / "_reference"))

project, release = "relufit", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "generated_pages"]
napoleon_google_docstring, napoleon_use_ivar = False, True
html_theme, html_title, html_show_copyright = "furo", "relufit", False
myst_heading_anchors = 3
default_role = "code"  # docstrings mark code as Markdown does
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
autodoc_inherit_docstrings = False
add_module_names = False
