"""How quickly the explorer answers, by the clock inside Chromium. Run it on an idle machine.

python -m benchmarks.explorer
"""

import os
import shutil
import statistics
import threading
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from playwright.sync_api import Page, sync_playwright

from relufit.explorer import server
from relufit.explorer.user_table import UserTable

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


def measure(page: Page, address: str, sheet: UserTable) -> None:
    print("| Slider | Redraw, ms | CPU, ms |\n|---|---|---|")
    for state, key in SLIDERS:
        print(f"| step {state[5]}, {key} | {run(page, f'{address}#{state}', REDRAWS, key)} |")

    print("\n| Target | Refit, ms | CPU, ms | New run, ms | Sweep starts, s | Ends, s | CPU, s |")
    print("|---" * 7 + "|")
    tables = {name: f"table&x=0&y={j}" for j, name in enumerate(sheet.columns) if j}
    for name, target in {"wave": "wave", "typed formula": "formula", **tables}.items():
        start = f"{address}#target={target}"
        refits = run(page, f"{start}&step=4", REFITS, "pieces")
        runs = run(page, f"{start}&step=5", REFITS, "width").times
        sweep = run(page, f"{start}&step=1", SWEEP)
        first, last, cpu = np.divide([*sweep.times, sweep.server_cpu], 1000)
        cells = f"{statistics.median(runs):.0f} ({max(runs):.0f}) | {first:.2f} | {last:.1f}"
        print(f"| {name} | {refits} | {cells} | {cpu:.1f} |", flush=True)


def main() -> None:
    sheet = noisy_tables()
    running = server.create_server(server.create_app(lambda content, name: sheet, sheet))
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.\n")
    with server.listen(0) as listener, sync_playwright() as driver:
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        try:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            measure(page, f"http://{server.HOST}:{listener.getsockname()[1]}/", sheet)
            browser.close()
        finally:
            running.should_exit = True
            thread.join()


if __name__ == "__main__":
    main()
