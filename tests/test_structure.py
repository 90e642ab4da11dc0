import ast
from pathlib import Path

import relufit

TIERS = [
    {"_util", "columns", "network", "formula", "kriging"},
    {"tables", "training", "curves", "construction"},
    {"estimators", "deploy", "experiments", "report", "study"},
    {"explorer"},
    {"cli"},
]
SOURCE = Path(relufit.__file__).parent


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way():
    tier = {package: k for k, packages in enumerate(TIERS) for package in packages}
    for path in SOURCE.glob("*/**/*.py"):
        own = path.relative_to(SOURCE).parts[0]
        for name in imports(path):
            if name[0] == "relufit" and name[1:] not in ([], ["__version__"]):
                assert tier[name[1]] <= tier[own], f"{path} imports {'.'.join(name)}"
            assert tier[own] > 0 or name[0] != "sklearn", path


def test_every_public_name_loads():
    for name in relufit.__all__:
        assert getattr(relufit, name).__name__ == name
