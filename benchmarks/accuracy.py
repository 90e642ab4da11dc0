"""Error and CPU time of relufit and its peers on tables and test functions, as Markdown.

    python -m benchmarks.accuracy FOLDER [FOLDER ...]

Every fit is kept in a CSV per method, so a stopped run resumes, and `--again relufit` repeats
one method beside the kept results of the slow peers.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.accuracy_report import plot, report
from benchmarks.methods import METHODS
from benchmarks.tasks import Task, function_tasks, table_tasks

RESULTS = Path(__file__).parent / "results" / "accuracy"


def measure(method: str, task: Task) -> dict:
    with threadpool_limits(1):
        start = time.process_time()
        predict = METHODS[method](task.X, task.y)
        fitted = time.process_time()
        prediction = predict(task.X_test)
        predicted = time.process_time()
    return {
        "method": method,
        "kind": task.kind,
        "name": task.name,
        "split": task.split,
        "rows": len(task.y),
        "error": float(f"{task.error(prediction):.6g}"),
        "fit_seconds": round(fitted - start, 3),
        "predict_seconds": round(predicted - fitted, 4),
    }


def run(method: str, tasks: list[Task], folder: Path, again: bool) -> None:
    path = folder / f"{method.lower().replace(' ', '-')}.csv"
    kept = pd.read_csv(path).to_dict("records") if path.exists() and not again else []
    done = {(row["name"], row["split"]) for row in kept}
    if method == "Gaussian process":  # cubic in the rows, and it takes no text
        tasks = [task for task in tasks if task.kind == "function"]
    tasks = [task for task in tasks if (task.name, task.split) not in done]
    if tasks:
        METHODS[method](tasks[0].X[:50], tasks[0].y[:50])  # imports are not fitting time
    for task in tasks:
        kept.append(measure(method, task))
        print(*kept[-1].values(), file=sys.stderr)
        pd.DataFrame(kept).to_csv(path, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="*", type=Path, help="folders of CSVs, target last")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS))
    parser.add_argument("--again", nargs="*", choices=METHODS, default=[], help="drop kept fits")
    parser.add_argument("--results", type=Path, default=RESULTS, help="where fits are kept")
    parser.add_argument("--no-functions", action="store_true", help="fit only the tables")
    parser.add_argument("--plot", type=Path, help="write a PNG of error against time")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    options.results.mkdir(parents=True, exist_ok=True)
    tasks = [*table_tasks(options.folders), *(() if options.no_functions else function_tasks())]
    for method in options.methods:
        run(method, tasks, options.results, again=method in options.again)
    fits = pd.concat(map(pd.read_csv, sorted(options.results.glob("*.csv"))))
    fits = fits[fits.name.isin({task.name for task in tasks})]
    print(report(fits))
    if options.plot:
        plot(fits, options.plot)


if __name__ == "__main__":
    main()
