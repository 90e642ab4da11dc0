"""How quickly the explorer and the profiler answer in Chromium: by the clock, and in CPU time.

python -m benchmarks.explorer [--only explorer|profiler]

Only the CPU times mean anything on a busy machine.
"""

import argparse
import os
import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
from playwright.sync_api import Page, sync_playwright
from starlette.applications import Starlette

from relufit import ReluRegressor
from relufit.explorer import server
from relufit.explorer.profiler import Profiler
from relufit.explorer.user_table import UserTable
from relufit.study.functions import FUNCTIONS

FLAGS = [f"--disable-{f}" for f in ("background-networking", "component-update", "sync", "quic")]
ROWS = (1_000, 100_000, 1_000_000)
SLIDERS = [  # the state to start from, and the slider
    ("step=1", "b"),
    ("step=2", "b"),
    ("step=5&target=wave&width=64", "frame"),
    ("step=6&target=wave", "size"),
    ("step=7", "spread"),
    ("step=7&part=surface&creases=14", "turn"),
]

# A message posted in an animation frame arrives once that frame is laid out and painted.
HELPERS = """
const frame = () => new Promise(requestAnimationFrame);
const painted = () => new Promise((done) => {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => done(performance.now());
  port2.postMessage(0);
});
const until = async (holds) => { do await frame(); while (!holds()); return painted(); };
const idle = () => document.querySelector("main").ariaBusy === "false";
const move = (input, value) => {
  input.value = value;
  input.dispatchEvent(new Event("input", { bubbles: true }));
};
"""
REDRAWS = """
const [input, times] = [document.getElementById(key), []];
for (let i = 1; i <= 60; i++) {
  await frame();
  const start = performance.now();
  move(input, +input.min + (i / 60) * (input.max - input.min));
  times.push((await painted()) - start);
}
return times;
"""
REFITS = """
const [input, times] = [document.getElementById(key), []];
const line = () => document.querySelector("[data-plot=fit] .fit").getAttribute("d");
for (const value of [2, 7, 11, 15, 23, 31, 39, 47, 63]) {
  const [before, start] = [line(), performance.now()];
  move(input, value);
  times.push((await until(() => line() !== before)) - start);
  await until(idle);
}
return times;
"""
PROFILES = """
const [input, times] = [document.getElementById(key), []];
for (let i = 1; i <= 40; i++) {
  const start = performance.now();
  move(input, 4 * i + 1);
  times.push((await until(idle)) - start);
}
return times;
"""
SWEEP = """
const start = performance.now();
document.querySelectorAll("nav button")[5].click();
const first = await until(() => document.querySelector(".series"));
return [first - start, (await until(idle)) - start];
"""


@dataclass(frozen=True)
class Timing:
    """Milliseconds: each action by the clock, and CPU time for all of them together."""

    times: list[float]
    page_cpu: float  # of its main thread: script, layout and paint
    server_cpu: float

    def __str__(self) -> str:
        cpu = (self.page_cpu + self.server_cpu) / len(self.times)
        return f"{statistics.median(self.times):.0f} ({max(self.times):.0f}) | {cpu:.0f}"


def run(page: Page, address: str, script: str, key: str = "") -> Timing:
    """From a fresh page, so that no answer is remembered."""
    page.goto("about:blank")
    page.goto(address)
    page.wait_for_selector("main[aria-busy=false]")
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    before = time.process_time()
    times = page.evaluate(f"async (key) => {{ {HELPERS} {script} }}", key)
    server_cpu = time.process_time() - before
    metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
    tools.detach()
    return Timing(times, 1000 * metrics["TaskDuration"], 1000 * server_cpu)


def noisy_tables() -> UserTable:
    """One x, and a y for each size that is filled in only that far."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 60, max(ROWS))
    y = np.sqrt(x) + np.sin(x / 4) + rng.normal(0, 0.2, len(x))
    columns = {f"{n:,} noisy points": pd.Series(y[:n]) for n in ROWS}
    return UserTable.from_frame(pd.DataFrame({"x": x, **columns}), "noisy")


def measure_explorer(page: Page, address: str, table: UserTable) -> None:
    print("| Slider | Redraw, ms | CPU, ms |\n|---|---|---|")
    for state, key in SLIDERS:
        print(f"| step {state[5]}, {key} | {run(page, f'{address}#{state}', REDRAWS, key)} |")

    print("\n| Target | Refit, ms | CPU, ms | New run, ms | Sweep starts, s | Ends, s | CPU, s |")
    print("|---" * 7 + "|")
    tables = {name: f"table&x=0&y={j}" for j, name in enumerate(table.columns) if j}
    for name, target in {"wave": "wave", "typed formula": "formula", **tables}.items():
        start = f"{address}#target={target}"
        refits = run(page, f"{start}&step=4", REFITS, "pieces")
        runs = run(page, f"{start}&step=5", REFITS, "width").times
        sweep = run(page, f"{start}&step=1", SWEEP)
        first, last, cpu = np.divide([*sweep.times, sweep.server_cpu], 1000)
        cells = f"{statistics.median(runs):.0f} ({max(runs):.0f}) | {first:.2f} | {last:.1f}"
        print(f"| {name} | {refits} | {cells} | {cpu:.1f} |", flush=True)


def measure_profiler(page: Page) -> None:
    print("\n| Default model of ten inputs | Redraw, ms | CPU, ms | Of that, the server |")
    print("|---" * 4 + "|")
    for rows in (500, 10_000):
        X, y, _, _ = FUNCTIONS["m3"].sample(rows, 0.05, seed=0)
        network = ReluRegressor(n_jobs=1).fit(X, y).network_
        with serving(server.profiler_app(Profiler(network, "m3"))) as address:
            timing = run(page, address, PROFILES, "x2")
        model = f"{rows:,} rows, {network.n_stored_weights:,} weights"
        print(f"| {model} | {timing} | {timing.server_cpu / len(timing.times):.0f} |", flush=True)


@contextmanager
def serving(app: Starlette) -> Iterator[str]:
    running = server.create_server(app)
    with server.listen(0) as listener:
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://{server.HOST}:{listener.getsockname()[1]}/"
        finally:
            running.should_exit = True
            thread.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["explorer", "profiler"])
    only = parser.parse_args().only
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.\n")
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS) as browser,
    ):
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        if only != "profiler":
            with serving(server.explorer_app(table := noisy_tables())) as address:
                measure_explorer(page, address, table)
        if only != "explorer":
            measure_profiler(page)


if __name__ == "__main__":
    main()
