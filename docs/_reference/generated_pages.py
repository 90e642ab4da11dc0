"""A Sphinx extension that fills the two reference pages from the code itself."""

import inspect
import re
import textwrap

from public_names import public_names, result_classes
from typer.main import get_command

from relufit.cli.main import app as command_line

ARGUMENT = re.compile(r"^ ?(\w+(?:, \w+)*)(?:: |  +)", re.MULTILINE)


def python_reference():
    modules = public_names()
    for module, things in modules.items():
        yield f"## `{module}`"
        yield from (_entry(module, name, thing) for name, thing in things.items())
    yield "## Results\n\nThe functions above return these."
    for kind in result_classes([thing for things in modules.values() for thing in things.values()]):
        yield _entry(kind.__module__, kind.__name__, kind, signature="()")


def _entry(module, name, thing, signature=""):
    directive = f".. autofunction:: {module}.{name}"
    if inspect.isclass(thing):
        options = "   :members:\n   :undoc-members:\n   :inherited-members:"
        directive = f".. autoclass:: {module}.{name}{signature}\n{options}"
    return f"```{{eval-rst}}\n{directive}\n```"


def command_reference():
    for name, command in get_command(command_line).commands.items():
        context = command.context_class(command, info_name=f"relufit {name}")
        yield f"## relufit {name}"
        yield f"```text\n{command.get_usage(context)}\n```"
        for paragraph in command.help.split("\n\n"):
            as_typed = paragraph.startswith("\b")  # the mark that keeps a help text's line breaks
            yield (
                f"```text\n{textwrap.dedent(paragraph[2:])}\n```" if as_typed else _plain(paragraph)
            )
        records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        rows = (
            f"| `{spelled.replace('|', ' or ')}` | {_plain(text)} |" for spelled, text in records
        )
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows])


def _plain(text):
    return re.sub(r"([*_|<\[\\])", r"\\\1", " ".join(text.split()))


PAGES = {"python-reference": python_reference, "command-reference": command_reference}


def _fill(app, page, source):
    if page in PAGES:
        source[0] = "\n\n".join([source[0], *PAGES[page]()])


def _skip_foreign(app, what, name, member, skip, options):
    """Leaves out what an estimator inherits from scikit-learn."""
    return True if str(getattr(member, "__module__", "")).startswith("sklearn") else None


def _as_rest(app, what, name, thing, options, lines):
    """Docstrings are plain text. A paragraph of arguments and meanings becomes a list."""
    paragraphs = []
    for text in "\n".join(lines).split("\n\n"):
        if text.startswith(" "):  # a formula, set apart
            text = "::\n\n" + text
        elif not text.startswith(">>>"):
            text = re.sub(r"(`[^`]*`)|[*|]", lambda found: found[1] or "\\" + found[0], text)
            if ARGUMENT.match(text):
                text = ARGUMENT.sub(r"\n:\1: ", re.sub(r"\n +", " ", text).replace("\n", "\n "))
        paragraphs.append(text)
    lines[:] = "\n\n".join(paragraphs).split("\n")


def setup(app):
    app.connect("autodoc-process-docstring", _as_rest, priority=100)
    app.connect("source-read", _fill)
    app.connect("autodoc-skip-member", _skip_foreign)
