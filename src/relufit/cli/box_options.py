"""The options that describe a box, and what else the commands of a design study share.

This module imports nothing heavy, so that `--help` starts quickly.
"""

import functools
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from relufit.cli.options import Command, shared_option, with_shared_options
from relufit.cli.terminal import check_output, result_file, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def repeatable(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} Repeatable.", show_default=False)


AnyModel = Annotated[Path, typer.Argument(help="A model file (.npz), or an ONNX file.")]
CsvOutput = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="The CSV file to write. Default: standard output."),
]
Margin = Annotated[
    float | None,
    typer.Option(metavar="COVERAGE", help="Limits on outputs hold over this interval, as in 0.9."),
]
Plot = Annotated[Path | None, typer.Option(help="Also draw it, as .png, .svg or .pdf.")]
Seed = Annotated[int, typer.Option(min=0, help="Another number gives other random choices.")]
Weights = Annotated[
    list[str] | None,
    repeatable("--weight", "OUTPUT=NUMBER", "Use a weighted sum of outputs as the target."),
]


@dataclass(frozen=True)
class BoxOptions:
    box_file: Path | None = None
    ranges: Sequence[str] = ()
    levels: Sequence[str] = ()
    fix: Sequence[str] = ()
    log: Sequence[str] = ()
    integer: Sequence[str] = ()
    constraint: Sequence[str] = ()

    def read(self, names: list[str] | None = None, texts: Sequence[str] = ()) -> dict[str, Any]:
        """The box as Python takes it, for columns with these `names`, of which `texts` hold text.

        Without names, the box names the columns. An option replaces its column's entry in the file.
        """
        saved = self._saved()
        saved.pop("constraints", [])
        box: dict[str, Any] = {}
        for option in ("ranges", "levels", "fix"):
            for text in getattr(self, option):
                name, given = assignment(text, names)
                read = str.strip if name in texts else _value
                low, dots, high = given.partition("..")
                if option == "fix" and name in texts:
                    box[name] = {*box.get(name, ()), read(given)}
                elif name in box:
                    raise ValueError(f"{name!r} is given twice. For a choice, use --levels.")
                elif option != "ranges":
                    box[name] = read(given) if option == "fix" else set(map(read, given.split(",")))
                elif name in texts or not dots:
                    raise ValueError(
                        f"--range takes NAME=LOW..HIGH for a number or a date; got {text!r}."
                    )
                else:
                    box[name] = tuple(_value(end) if end.strip() else None for end in (low, high))
        box = {find(name, names): entry for name, entry in saved.items()} | box
        for mark in ("log", "integer"):
            for spelling in getattr(self, mark):
                name = find(spelling, list(box) if names is None else names)
                box[name] = _marked(name, box.get(name, (None, None)), mark, name in texts)
        return box

    @property
    def constraints(self) -> list[str]:
        saved = self._saved().get("constraints", [])
        return [*([saved] if isinstance(saved, str) else saved), *self.constraint]

    def _saved(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.box_file.read_text("utf-8-sig")) if self.box_file else {}
        except ValueError as error:
            raise ValueError(f"{self.box_file} is not a box in TOML: {error}.") from None


def _marked(name: str, entry: Any, mark: str, is_text: bool) -> Any:
    from relufit.deploy.domain import entry_values, is_range

    if is_text or not is_range(entry):
        raise ValueError(f"--{mark} applies to a range, but {name!r} has levels.")
    ends, marks = entry_values(entry)
    return (*ends, *marks, mark)


_option = functools.partial(shared_option, "The box")
_OPTIONS = (
    _option("box_file", Path, "The box, as a TOML file.", "--box", metavar="FILE"),
    _option("ranges", list[str], "An input's range.", "--range", metavar="NAME=LOW..HIGH"),
    _option("levels", list[str], "The only values that an input takes.", metavar="NAME=A,B,C"),
    _option("fix", list[str], "Hold an input at one value.", metavar="NAME=VALUE"),
    _option("log", list[str], "An input whose range is logarithmic.", metavar="NAME"),
    _option("integer", list[str], "An input that takes whole numbers.", metavar="NAME"),
    _option("constraint", list[str], "Such as 'a + 2*b <= 5', or 'cost <= 3'.", metavar="TEXT"),
)


def takes_box(command: Command) -> Command:
    """Give a command the box's options. It gets them as its keyword `box: BoxOptions`."""
    return with_shared_options(command, _OPTIONS, "box", BoxOptions)


def model_box(box: BoxOptions, network: Any) -> dict[str, Any]:
    columns = network.columns
    return box.read(columns.names, [each.name for each in columns.each if each.kind == "text"])


def find(spelling: str, names: list[str] | None) -> str:
    if names is None or spelling in names:
        return spelling
    from relufit.tables import find_column  # which imports pandas

    return find_column(spelling, names)


def assignment(text: str, names: list[str] | None) -> tuple[str, str]:
    """The name and the value in NAME=VALUE. Either may hold an equals sign of its own."""
    if "=" not in text:
        raise ValueError(f"Expected NAME=VALUE, or NAME=LOW..HIGH for a range; got {text!r}.")
    starts = (name for name in names or () if text.startswith(f"{name}="))
    spelling = max(starts, key=len, default=text.partition("=")[0])
    return find(spelling.strip(), names), text[len(spelling) + 1 :]


def _value(text: str) -> float | str:
    try:
        return float({"true": "1", "false": "0"}.get(text.strip().lower(), text))
    except ValueError:
        return text.strip()


def chosen_output(target: str | None, weights: list[str] | None, names: list[str]) -> Any:
    """An output's name, or {name: weight}."""
    if not weights:
        return names[0] if target is None else find(target, names)
    if target is not None:
        raise ValueError("Give --target or --weight, not both.")
    read = {name: _value(weight) for name, weight in (assignment(w, names) for w in weights)}
    if len(read) < len(weights) or any(isinstance(weight, str) for weight in read.values()):
        raise ValueError(f"--weight takes OUTPUT=NUMBER, once for an output; got {weights}.")
    return read


def check_plot(plot: Path | None) -> None:
    if plot is not None and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot takes a file ending in .png, .svg or .pdf; got {plot}.")
    check_output(plot)


def save_plot(result: Any, plot: Path | None) -> None:
    if plot is not None:
        import matplotlib

        matplotlib.use("agg")  # no window
        figure: Figure = result.plot()
        with result_file(plot) as file:
            figure.savefig(file, format=plot.suffix[1:].lower(), dpi=150)
        say(f"Saved {plot}.")
