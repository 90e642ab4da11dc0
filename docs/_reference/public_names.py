"""What is public: the names in `relufit.__all__`, and whatever the manual's examples import."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import relufit

DOCS = Path(__file__).parents[1]
IMPORT = re.compile(r"^from (relufit[\w.]*) import ([\w, ]+)", re.MULTILINE)


def public_names():
    """{module: {name: function or class}}. Each stands once, under the first path that finds it."""
    paths = [f"relufit.{name}" for name in relufit.__all__]
    for page in sorted(DOCS.rglob("*.md")):
        for module, names in IMPORT.findall(page.read_text(encoding="utf-8")):
            paths += [f"{module}.{name.split()[0]}" for name in names.split(",")]
    found = {}
    for path in paths:  # which grows, by the names in each module that is imported whole
        module, _, name = path.rpartition(".")
        thing = getattr(import_module(module), name, None) or resolve_name(path)
        if inspect.ismodule(thing):
            paths += [f"{path}.{name}" for name in _offered(thing)]
        elif inspect.isfunction(thing) or inspect.isclass(thing):
            found.setdefault(thing, (module, name))
    by_module = {}
    for thing, (module, name) in found.items():
        by_module.setdefault(module, {})[name] = thing
    return dict(sorted(by_module.items()))


def result_classes(things):
    """Our classes that these functions return, or these classes' methods, and so on."""
    seen = list(things)
    for thing in seen:
        own = [m for name, m in vars(thing).items() if name[0] != "_" and inspect.isfunction(m)]
        for function in own if inspect.isclass(thing) else [thing]:
            kind = inspect.get_annotations(function).get("return")
            ours = inspect.isclass(kind) and kind.__module__.startswith("relufit.")
            if ours and kind not in seen:
                seen.append(kind)
    return seen[len(things) :]


def _offered(module):
    own = (
        name for name, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__
    )
    return getattr(module, "__all__", None) or [name for name in own if name[0] != "_"]
