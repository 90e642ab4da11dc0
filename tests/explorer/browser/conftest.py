import os
import re
import shutil
import time
from base64 import b64encode

import numpy as np
import pytest

QUIET = ["background-networking", "component-update", "sync", "quic", "gpu"]
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "ui.useOverlayScrollbars": 1,  # as on a phone, where they take no room
    "network.captive-portal-service.enabled": False,
    "security.fileuri.strict_origin_policy": True,  # as users have it; Playwright turns it off
}
BROWSERS = {  # the programs to look for, and how to start one
    "chromium": (["chromium", "chromium-browser"], {"args": [f"--disable-{f}" for f in QUIET]}),
    # This channel speaks WebDriver BiDi, so it needs no patched build.
    "firefox": (
        ["firefox-esr", "firefox"],
        {"channel": "moz-firefox", "firefox_user_prefs": FIREFOX_SETTINGS},
    ),
}
KEPT = ("", ".csv", ".json")  # the suffixes of a finished download
PATIENCE = 120  # seconds
FOLLOW_LINK = """(state) => new Promise((done) => {
  history.replaceState(null, "", "#elsewhere");
  addEventListener("hashchange", () => done(), { once: true });
  location.hash = state;
})"""
SUPERSCRIPTS = str.maketrans("\u2212\u207b⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")


@pytest.fixture(scope="module")
def saved_address(save, sales):
    return save(sales, ["wave"]).as_uri()


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(extra, downloads):
    """The system's Chromium, or its Firefox if RELUFIT_BROWSER=firefox."""
    playwright = extra("playwright.sync_api")
    name = os.environ.get("RELUFIT_BROWSER", "chromium")
    programs, options = BROWSERS[name]
    if not (program := next(filter(None, map(shutil.which, programs)), None)):
        (pytest.fail if os.environ.get("RELUFIT_TEST_ALL") else pytest.skip)(f"needs {name}")
    with (
        playwright.sync_playwright() as driver,
        getattr(driver, name).launch(
            executable_path=program, downloads_path=downloads, **options
        ) as running,
    ):
        yield running


def wait_until(found):
    deadline = time.monotonic() + PATIENCE
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


class Visitor:
    """A tab on one of our pages, which notes console errors and requests to anywhere else."""

    def __init__(self, browser, downloads, address, **device):
        self.address, self.downloads, self.faults = address, downloads, []
        self.page = page = browser.new_page(
            **({"viewport": {"width": 1280, "height": 800}} | device)
        )
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda line: self.faults.append(line.text))
        own = (address, "data:", "blob:")
        page.on("request", lambda r: r.url.startswith(own) or self.faults.append(r.url))

    def go(self, state=""):
        """As a link does, even one to the address that the tab already has."""
        if self.page.url.startswith(self.address):
            self.page.evaluate(FOLLOW_LINK, state)
        else:
            self.page.goto(f"{self.address}#{state}")
        if step := re.search(r"step=(\d)", state):
            self.page.get_by_text(f"Step {step[1]} of 8").wait_for()
        return self.settle()

    def settle(self):
        self.page.wait_for_selector("main[aria-busy=false]")
        return self

    def reload_with(self, part):
        """Reload once the address holds this text."""
        wait_until(lambda: part in self.page.evaluate("location.hash"))
        self.page.reload()
        return self.settle()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()
        return self.settle()

    def slide(self, **values):
        """A slider over a list of values is moved to the one named."""
        for key, value in values.items():
            ladder = self.page.get_attribute(f"#{key}", "data-values")
            place = [*map(float, ladder.split(","))].index(value) if ladder else value
            self.page.fill(f"#{key}", str(place))
        return self.settle()

    def drop(self, name, content, settle=True):
        """Drag a file onto the page."""
        self.page.evaluate(
            """([name, base64]) => {
              const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
              const dataTransfer = new DataTransfer();
              dataTransfer.items.add(new File([bytes], name));
              const event = new DragEvent("drop", { dataTransfer, bubbles: true });
              document.querySelector(".figure").dispatchEvent(event);
            }""",
            [name, b64encode(content.encode() if isinstance(content, str) else content).decode()],
        )
        return self.settle() if settle else self

    def path(self, selector):
        """The corners of a drawn line, in pixels."""
        d = self.page.get_attribute(selector, "d")
        return np.reshape([*map(float, re.findall(r"-?[\d.]+", d))], (-1, 2))

    def is_dimmed(self):
        return self.page.locator(".stale .results").count() > 0

    def scrolls_sideways(self):
        return self.page.evaluate(
            "document.documentElement.scrollWidth > document.documentElement.clientWidth"
        )

    def text(self, name):
        return self.page.text_content(f"[data-show={name}]")

    def numbers(self, name):
        spelled = self.text(name).replace(" \u00d7 10", "e").replace("max(0,", "")
        found = re.findall(r"(?:- ?)?\d[\d.]*(?:e-?\d+)?", spelled.translate(SUPERSCRIPTS))
        return [float(number.replace(" ", "")) for number in found]

    def number(self, name):
        (only,) = self.numbers(name)
        return only

    def download(self, name):
        """Read from the disk, since Firefox tells the driver nothing of a link's download."""
        before = set(self.downloads.iterdir())
        self.page.get_by_role("button", name=name).click()

        def whole_file():
            for path in set(self.downloads.iterdir()) - before:
                if path.suffix in KEPT and (text := path.read_text("utf-8")).endswith("\n"):
                    return text

        return wait_until(whole_file)


@pytest.fixture(scope="session")
def barriers(extra):
    """What axe-core finds serious or critical on a page as it is now."""
    script = extra("axe_playwright_python.base").AXE_SCRIPT

    def find(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(script)
        found = page.evaluate("axe.run({ resultTypes: ['violations'] }).then(r => r.violations)")
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        return [(each["id"], node["html"][:120]) for each in serious for node in each["nodes"]]

    return find


@pytest.fixture
def visit(browser, downloads):
    """Open a tab. Any console message or outside request fails the test."""
    opened = []

    def open_tab(address, **device):
        opened.append(Visitor(browser, downloads, address, **device))
        return opened[-1]

    yield open_tab
    for visitor in opened:
        visitor.page.context.close()
    assert [fault for visitor in opened for fault in visitor.faults] == []


@pytest.fixture(scope="module")
def live_tab(browser, downloads, live_address):
    return Visitor(browser, downloads, live_address)


@pytest.fixture(scope="module")
def saved_tab(browser, downloads, saved_address):
    return Visitor(browser, downloads, saved_address)


def borrowed(tab):
    """Tests share a tab, since loading is the main cost."""
    tab.faults.clear()
    tab.page.bring_to_front()
    yield tab
    assert tab.faults == []


@pytest.fixture
def live(live_tab):
    yield from borrowed(live_tab)


@pytest.fixture
def saved(saved_tab):
    yield from borrowed(saved_tab)


@pytest.fixture(params=["live", "saved"])
def either(request):
    return request.getfixturevalue(request.param)
