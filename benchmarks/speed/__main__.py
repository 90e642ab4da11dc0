"""CPU time of every feature, from Python and from the command line, beside a peer or a floor.

python -m benchmarks.speed [--only PART ...]
"""

import argparse
import warnings
from contextlib import chdir
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks.speed import (
    deployment,
    experiments,
    explanations,
    files,
    functions,
    importing,
    models,
    pages,
)
from benchmarks.speed.timing import HEADER, compile_commands

PARTS = {
    "start": files.start_up,
    "fit": models.fit,
    "predict": models.predict,
    "compressed": models.predict_compressed,
    "memory": models.memory,
    "intervals": models.intervals,
    "load": models.loading,
    "tables": files.tables,
    "polylines": functions.polylines,
    "tabulate": functions.tabulating,
    "construct": functions.constructing,
    "compress": deployment.compressing,
    "export": deployment.exporting,
    "import": importing.importing,
    "optimize": deployment.optimizing,
    "studies": experiments.studying,
    "report": deployment.reporting,
    "explain": explanations.explaining,
    "pages": pages.answering,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parts = parser.parse_args().only
    warnings.showwarning = lambda *_, **__: None  # the peers' warnings would bury the table
    print(HEADER)
    with TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        compile_commands()
        for part in parts:
            for row in PARTS[part]():
                print(row, flush=True)


if __name__ == "__main__":
    main()
