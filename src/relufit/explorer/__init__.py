"""The explorer: a page on which a ReLU network becomes a polyline.

The page in `static/` asks the questions listed in `questions`, and draws the answers. They come
from `server` while it runs, or from the store that `saved_page` puts into a single file.
"""
