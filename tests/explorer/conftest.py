import os
import re
import shutil
import threading

import pytest

from relufit.cli.commands.explore import command, read_user_table
from relufit.cli.options import ReadOptions
from relufit.explorer import curve_fits, server, target_curves

QUIET = ["background-networking", "component-update", "sync", "quic", "gpu"]
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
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
SUPERSCRIPTS = str.maketrans("\u2212\u207b⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")


@pytest.fixture(scope="module", autouse=True)
def short_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(curve_fits, "STEPS", 300)
        yield


@pytest.fixture(scope="session")
def sales(tmp_path_factory):
    """Twenty-one years, with one kink at 2003."""
    path = tmp_path_factory.mktemp("explorer") / "sales.csv"
    rows = [f"{year},{500 + 30 * abs(year - 2003)}\n" for year in range(1990, 2011)]
    path.write_text("year,sales\n" + "".join(rows))
    return path


@pytest.fixture(scope="session")
def new_app():
    def create(named=None):
        return server.create_app(
            lambda data, name: read_user_table(data, ReadOptions(), name=name), named
        )

    return create


@pytest.fixture(scope="module")
def live_address(new_app):
    running = server.create_server(new_app())
    with server.listen(0) as listener:
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        running.should_exit = True
        thread.join()


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Run `relufit explore TABLE --save`, with only the built-in `curves` named."""

    def run(table, curves, **options):
        path = tmp_path_factory.mktemp("saved") / "lecture.html"
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                target_curves, "CURVES", {name: target_curves.CURVES[name] for name in curves}
            )
            command.__wrapped__(table, save=path, **options, reading=ReadOptions())
        return path

    return run


@pytest.fixture(scope="module")
def saved_address(save, sales):
    return save(sales, ["wave"]).as_uri()


@pytest.fixture(scope="module")
def browser(extra):
    """The system's Chromium, or its Firefox if RELUFIT_BROWSER=firefox."""
    playwright = extra("playwright.sync_api")
    name = os.environ.get("RELUFIT_BROWSER", "chromium")
    programs, options = BROWSERS[name]
    if not (program := next(filter(None, map(shutil.which, programs)), None)):
        (pytest.fail if os.environ.get("RELUFIT_TEST_ALL") else pytest.skip)(f"needs {name}")
    with (
        playwright.sync_playwright() as driver,
        getattr(driver, name).launch(executable_path=program, **options) as running,
    ):
        yield running


class Visitor:
    """A tab on the explorer, which notes console errors and requests to anywhere else."""

    def __init__(self, browser, address, **device):
        self.address, self.faults = address, []
        self.page = page = browser.new_page(
            **({"viewport": {"width": 1280, "height": 800}} | device)
        )
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda line: self.faults.append(line.text))
        own = (address, "data:", "blob:")
        page.on("request", lambda r: r.url.startswith(own) or self.faults.append(r.url))

    def go(self, state):
        self.page.goto(f"{self.address}#{state}")
        step = re.search(r"step=(\d)", state)[1]
        self.page.get_by_text(f"Step {step} of 7").wait_for()
        return self.settle()

    def settle(self):
        self.page.wait_for_selector("main[aria-busy=false]")
        return self

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()
        return self.settle()

    def slide(self, **values):
        for key, value in values.items():
            self.page.fill(f"#{key}", str(value))
        return self.settle()

    def drop(self, name, text):
        """Drag a file onto the page."""
        with self.page.expect_response("**/api/upload*"):
            self.page.evaluate(
                """([name, text]) => {
                  const dataTransfer = new DataTransfer();
                  dataTransfer.items.add(new File([text], name));
                  const event = new DragEvent("drop", { dataTransfer, bubbles: true });
                  document.querySelector(".figure").dispatchEvent(event);
                }""",
                [name, text],
            )
        self.page.locator(".picker").get_by_text(
            re.compile(f"{re.escape(name)}|the table")
        ).wait_for()
        return self.settle()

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
        with self.page.expect_download() as offer:
            self.page.get_by_role("button", name=name).click()
        return offer.value.path().read_text("utf-8")


@pytest.fixture
def visit(browser):
    """Open a tab. Any console message or outside request fails the test."""
    opened = []

    def open_tab(address, **device):
        opened.append(Visitor(browser, address, **device))
        return opened[-1]

    yield open_tab
    for visitor in opened:
        visitor.page.context.close()
    assert [fault for visitor in opened for fault in visitor.faults] == []


@pytest.fixture
def live(visit, live_address):
    return visit(live_address)


@pytest.fixture(scope="module", params=["live", "saved"])
def shared_tab(request, browser):
    return Visitor(browser, request.getfixturevalue(f"{request.param}_address"))


@pytest.fixture
def either(shared_tab):
    """The live page, then the saved one. Tests share a tab, since loading is the main cost."""
    shared_tab.faults.clear()
    yield shared_tab
    assert shared_tab.faults == []
