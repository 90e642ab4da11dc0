from dataclasses import replace

import numpy as np
import pytest

from relufit import Network, Polyline
from relufit.report import write_report


@pytest.mark.parametrize("width", [320, 390])
def test_page_is_readable_on_a_phone(browser, tmp_path, width):
    X = np.random.default_rng(0).normal(size=(50, 2))
    plain = Network.from_layers(
        [([[1], [2]], [0]), ([[12_345.0]], [0])], None, ["a long name " * 3]
    )
    classifier = replace(plain, classes=("the first class", "the second class"))
    page = browser.new_page(viewport={"width": width, "height": 800})
    for model, rows in [
        (plain, (X, X[:, 0])),
        (classifier, (X, classifier.classes * 25)),
        (Polyline([0, 1, 2], [0, 1, 0]), ()),
    ]:
        write_report(model, tmp_path / "report.html", *rows)
        page.goto((tmp_path / "report.html").as_uri())
        found = page.evaluate(
            """() => ({
              excess: document.documentElement.scrollWidth - document.documentElement.clientWidth,
              zooms: [...document.images].map((image) => image.width / image.naturalWidth),
              lines: [...document.querySelectorAll(".numbers td + td")].map((cell) => {
                const text = document.createRange();
                text.selectNodeContents(cell);
                return text.getClientRects().length;
              }),
            })"""
        )
        assert found["excess"] == 0 and set(found["lines"]) == {1}
        assert min(found["zooms"]) * 10 * 96 / 72 >= 9  # pixels of a 10-point label
