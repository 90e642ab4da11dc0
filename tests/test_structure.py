"""Imports point down the table in docs/architecture.md, and never in a circle."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import relufit

SOURCE = Path(relufit.__file__).parent
PAGE = Path(__file__).parents[1] / "docs" / "architecture.md"
MODULES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}


def imported_by(path):
    """Every module that the file imports: at its top, in a function, or for type checking."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                if name != "relufit.__version__":
                    yield name if name in MODULES else node.module


IMPORTS = {name: set(imported_by(path)) for name, path in MODULES.items()}
OWN_IMPORTS = {name: imports & MODULES.keys() for name, imports in IMPORTS.items()}


def package(module):
    return module.partition(".")[2].partition(".")[0]


def stated_tiers(section="Architecture"):
    text = PAGE.read_text(encoding="utf-8").split(f"# {section}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (\d+) \| (.*?) \|", text, re.MULTILINE)
    return {name: int(tier) for tier, names in rows for name in re.findall(r"`(\w+)`", names)}


def test_the_page_lists_every_package_from_the_top_down():
    tiers = stated_tiers()
    assert set(tiers) == set(map(package, MODULES)) - {""}
    assert list(tiers.values()) == sorted(tiers.values(), reverse=True)


def test_a_package_imports_only_from_lower_tiers():
    tier = stated_tiers() | {"": 100}  # relufit itself gathers the public names
    upward = [
        f"{module} imports {other}"
        for module, imports in OWN_IMPORTS.items()
        for other in imports
        if package(other) != package(module) and tier[package(other)] >= tier[package(module)]
    ]
    assert upward == []


def test_a_part_of_training_imports_only_from_lower_ranks():
    rank = stated_tiers("Inside `training`")
    part = {name: name.split(".")[2] for name in MODULES if name.startswith("relufit.training.")}
    assert set(rank) == set(part.values())
    upward = [
        f"{module} imports {other}"
        for module, own in part.items()
        for other in OWN_IMPORTS[module] & part.keys()
        if part[other] != own and rank[part[other]] >= rank[own]
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(TopologicalSorter(OWN_IMPORTS).static_order())) == len(MODULES)


def test_what_a_saved_model_needs_does_not_import_scikit_learn():
    tier = stated_tiers()
    for module, imports in IMPORTS.items():
        if package(module) and tier[package(module)] <= tier["network"]:
            assert not any(other.startswith("sklearn") for other in imports), module


def test_every_public_name_loads():
    for name in relufit.__all__:
        assert getattr(relufit, name).__name__ == name
