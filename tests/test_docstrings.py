"""Every example in a docstring runs, and everything public has one."""

import doctest
import inspect
import re
import runpy
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import relufit

ROOT, SOURCE = Path(__file__).parents[1], Path(relufit.__file__).parent
WITH_EXAMPLES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): code
    for path in sorted(SOURCE.rglob("*.py"))
    if (code := re.findall(r">>> (.*)", path.read_text(encoding="utf-8")))
}


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples_run(module, tmp_path, monkeypatch, extra):
    for package in ("onnx", "torch", "keras", "duckdb"):
        if any(package in line for line in WITH_EXAMPLES[module]):
            extra(package)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, tried = doctest.testmod(import_module(module), optionflags=flags, report=False)
    assert tried and not failed


def test_every_public_function_and_class_has_an_example():
    modules = runpy.run_path(str(ROOT / "docs/_reference/public_names.py"))["public_names"]()
    assert set(modules["relufit"]) == set(relufit.__all__)
    without = [
        f"{module}.{name}"
        for module, things in modules.items()
        for name, thing in things.items()
        if ">>> " not in inspect.cleandoc(thing.__doc__ or "")
    ]
    assert without == []
