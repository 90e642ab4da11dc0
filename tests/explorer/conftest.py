import inspect
import threading
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

from relufit import ReluRegressor
from relufit.cli.box_options import BoxOptions
from relufit.cli.commands.explore import command
from relufit.explorer import curve_fits, many_inputs, saved_page, server, target_curves
from relufit.tables import ReadOptions


@pytest.fixture(scope="module", autouse=True)
def short_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(curve_fits, "STEPS", 300)
        patch.setattr(many_inputs, "ROWS", (100, 200))
        yield


@pytest.fixture(scope="session")
def sales(tmp_path_factory):
    """Twenty-one years, with one kink at 2003."""
    path = tmp_path_factory.mktemp("explorer") / "sales.csv"
    rows = [f"{year},{500 + 30 * abs(year - 2003)}\n" for year in range(1990, 2011)]
    path.write_text("year,sales\n" + "".join(rows))
    return path


@pytest.fixture(scope="session")
def ovens():
    """A fitted network and its table: two outputs, text, a date, and two inputs that agree."""
    random = np.random.default_rng(0)
    heat = random.uniform(150, 250, 120)
    X = pd.DataFrame(
        {
            "heat": heat,
            "<i>power</i>": heat / 100 + random.normal(0, 0.03, 120),
            "minutes": random.uniform(10, 40, 120),
            "tin": random.choice(["<img src=x>", "steel"], 120),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(120), "D"),
        }
    )
    rise = 9 - ((X["minutes"] - 22) / 10) ** 2 + (X["tin"] == "steel") + heat / 100
    y = pd.DataFrame({"rise": rise, "<b>cost</b>": heat * X["minutes"] / 1000})
    noisy = y + random.normal(0, 0.05, y.shape)
    return ReluRegressor(effort="fast", n_jobs=1).fit(X, noisy).network_, X


@pytest.fixture(scope="module")
def serve():
    """Run an app on loopback until the module ends, and give its address."""

    def start(app):
        running, listener = server.create_server(app), stack.enter_context(server.listen(0))
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, running, "should_exit", True)
        return f"http://127.0.0.1:{listener.getsockname()[1]}/"

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def live_address(serve):
    return serve(server.explorer_app())


@pytest.fixture(scope="session")
def explore():
    """The command as a function."""

    def run(file, reading=None, box=None, **options):
        shared = {"reading": reading or ReadOptions(), "box": box or BoxOptions()}
        inspect.unwrap(command)(file, **options, **shared)

    return run


@pytest.fixture(scope="session")
def save(explore, tmp_path_factory):
    """Run `relufit explore TABLE --save`, with only these built-in `curves` and one model."""

    def run(table, curves, **options):
        path = tmp_path_factory.mktemp("saved") / "lecture.html"
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(target_curves, "CURVES", {c: target_curves.CURVES[c] for c in curves})
            patch.setattr(many_inputs, "NAMES", ("additive",))
            patch.setattr(saved_page, "ROWS", (100, 200) if curves else (100,))
            patch.setattr(saved_page, "IDLE", (0,))
            explore(table, save=path, **options)
        return path

    return run
