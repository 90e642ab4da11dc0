"""The report: one HTML file with its pictures inside, no script and nothing to fetch."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from html import escape
from importlib.resources import files
from typing import Any

import numpy as np

from relufit import __version__
from relufit._util.atomic import replacing
from relufit.network.polyline import Polyline
from relufit.report import class_errors, effect_plots, error_plots, tables
from relufit.report.drawing import Axes, format_axis
from relufit.report.effect_plots import COARSE, Effect, find_effect
from relufit.report.effects import grid, ranked_groups, ranked_inputs, ranked_pairs
from relufit.report.scores import error_notes, held_out_scores
from relufit.report.subject import Subject, subjects_of

CHIEF_EFFECTS, MAX_EFFECTS = 12, 100
MAX_PAIRS, WEAKEST_PAIR = 4, 1e-4
MAX_TABLE_ROWS = 1000
HALF, PHONE = 4.4, 3.6  # inches: a picture in half of the page, and a wider one redrawn for a phone
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_PLOT_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "relufit", "font.size": 10}


def write_report(
    model: Any,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    held_out: bool = False,
) -> None:
    """Write the page. Rows X make the effects faithful to the data, and y adds the error plots.

    With `held_out`, the model is an estimator that was just fitted to X and y. The error plots then
    show only the rows that it held out, as they were predicted without being fitted to.

    >>> from relufit import Network, report
    >>> plane, X = Network.from_layers([([[1], [3]], [0])]), [[0, 0], [1, 2], [2, 1]]
    >>> report.write_report(plane, "report.html", X, [0, 6, 5])
    """
    from matplotlib import style

    subjects = subjects_of(model, X, y, held_out)
    title = f"A model of {tables.outputs_name(subjects)}"
    with style.context(["default", _PLOT_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its fonts
        body = "\n".join(_body(model, subjects))
    page = (
        f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{escape(title)}</title>\n"
        f"<style>\n{files(__package__).joinpath('page.css').read_text('utf-8')}</style>\n"
        f"<main>\n<h1>{escape(title)}</h1>\n{body}\n"
        f"<footer>Made by relufit {__version__}.</footer>\n</main>\n</html>\n"
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _body(model: Any, subjects: Sequence[Subject]) -> Iterator[str]:
    first, shares = subjects[0], None
    is_long, classes = len(subjects) > tables.MAX_OUTPUTS, first.network.classes
    if together := is_long or bool(classes):
        yield from _class_errors(subjects) if classes else _curve_errors(subjects)
        if first.can_be_probed:
            shares = ranked_inputs(first, all_outputs=True)
            yield from _importance(first, shares, all_outputs=True)
    for subject in () if is_long else subjects:
        yield from () if together else _errors(subject)
        if subject.can_be_probed:
            if not (together and shares):
                shares = ranked_inputs(subject)
                yield from _importance(subject, shares, all_outputs=False)
            yield from _effects(subject, shares, MAX_EFFECTS // len(subjects))
            yield from () if len(classes) > 2 else _pairs(subject, shares)
    if not first.can_be_probed:
        yield _note(
            "This network does not know the range of its inputs. Give a table to see plots."
        )
    yield _heading("The network")
    facts = tables.fit_rows(first.network) + tables.size_rows(model, first.network)
    yield _table(facts, "facts")
    if isinstance(model, Polyline):
        yield _table(tables.piece_rows(model))
    else:
        shares = shares if together or len(subjects) == 1 else None
        inputs = _table(tables.input_rows(first, shares), "inputs")
        yield inputs if len(first.columns) <= 20 else _folded("Every input and its range", inputs)


def _errors(subject: Subject) -> Iterator[str]:
    held_out = held_out_scores(subject)
    if not held_out and subject.actual is None:
        return
    yield _heading("How wrong it is", subject)
    bars = partial(error_plots.draw_errors, subject)
    if held_out:
        yield _note(
            "RMSE is the typical size of an error, in the target's units. Held-out rows are rows "
            "of the training table that were predicted without being fitted to."
        )
    picture = _picture(bars, "Held-out error of three fits", HALF, 1.7) if held_out else ""
    yield _side_by_side([_table(tables.error_rows([subject])), picture])
    yield from map(_note, error_notes([subject]))
    if subject.actual is None:
        yield _note("Give a table with true values to see predicted against actual, and residuals.")
        return
    plots = {"Predicted against actual": error_plots.draw_predictions}
    plots["Residuals"] = error_plots.draw_residuals
    if subject.held_out:
        plots = {f"{name}, on held-out rows": draw for name, draw in plots.items()}
    yield _side_by_side(
        [_picture(partial(draw, subject), name, HALF, 3.4, name) for name, draw in plots.items()]
    )


def _class_errors(subjects: Sequence[Subject]) -> Iterator[str]:
    classes, scores = subjects[0].network.classes, class_errors.scores_by_rows(subjects)
    if not scores:
        return
    yield _heading("How wrong it is")
    yield _note(
        "Accuracy is how often the likeliest class was right. Log loss and the Brier score judge "
        "the probabilities, and are 0 at best. Held-out rows are rows of the training table that "
        "were predicted without being fitted to."
    )
    yield _scrolling(_table(class_errors.error_rows(subjects)), "Errors")
    yield from map(_note, error_notes(subjects))
    yield _note(
        "In the reliability plot, rows are grouped by their probability. True probabilities lie on "
        "the diagonal, within the bars that mark chance."
    )
    confusions = [
        f"<figure><figcaption>Confusion table, on {rows}</figcaption>"
        f"{_scrolling(_table(class_errors.confusion_rows(classes, own)), rows)}</figure>"
        for rows, own in scores.items()
    ]
    draw = partial(class_errors.draw_reliability, classes, scores)
    picture = _picture(draw, "Reliability plot", HALF, 3.4, "Reliability")
    yield _side_by_side([picture, f"<div>{''.join(confusions)}</div>"])


def _curve_errors(subjects: Sequence[Subject]) -> Iterator[str]:
    if rows := tables.error_rows(subjects):
        yield _heading("How wrong it is")
        yield _note("RMSE is the typical size of an error, here over all outputs together.")
        yield _table(rows)
        yield from map(_note, error_notes(subjects))
        draw = partial(error_plots.draw_errors_along, subjects)
        yield _picture(draw, "The error of each output", 9.6, 3.6)


def _importance(subject: Subject, alone: dict[int, float], all_outputs: bool) -> Iterator[str]:
    if len(alone) < 2:
        return
    yield _heading("Which inputs matter", None if all_outputs else subject)
    yield _note(
        "How much the prediction changes when an input is shuffled, as a share of the total."
    )
    shares = ranked_groups(subject, alone, all_outputs)
    if tied := [_names(subject, g) for g in shares if len(g) > 1]:
        yield _note(
            "Inputs that move closely together in the data are shuffled together and share one "
            f"bar, since the data cannot tell them apart: {'; '.join(tied[:8])}."
        )
    count = len(shares) if len(shares) <= 16 else 15
    draw = partial(effect_plots.draw_importance, subject, shares, count=count)
    yield _picture(draw, "Importance of each input", 7, 0.3 + 0.25 * min(len(shares), 16))


def _names(subject: Subject, group: Sequence[int]) -> str:
    names = [subject.columns[j].name for j in group]
    if len(names) > 8:
        names[7:] = [f"{len(names) - 7:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _effects(subject: Subject, shares: dict[int, float], most: int) -> Iterator[str]:
    if len(shares) == 1 and len(grid(subject, 0, 2)):
        yield _heading("The function", subject)
        draw = partial(effect_plots.draw_effect, subject, find_effect(subject, 0))
        yield _picture(draw, "The model as a curve", 9.6, 4)
        return
    places = [j for j in shares if len(grid(subject, j, 2)) > 1][:most]
    if not places:
        return
    yield _heading("Each input's effect", subject)
    rows = "the table's rows" if subject.cells is not None else "made-up rows (no table was given)"
    yield _note(
        f"The mean prediction over {rows} as one input changes and the others stay. The band "
        "holds 80% of the single rows' curves: it is wide where the effect depends on other "
        "inputs. "
        + "Ticks mark where the data lie. " * (subject.cells is not None)
        + "Panels share one vertical scale."
    )
    captions = {j: subject.columns[j].name + " *" * (len(subject.group(j)) > 1) for j in places}
    if any(len(subject.group(j)) > 1 for j in places):
        yield _note(
            "* marks an input that moves closely with others. Each small step in it is tried only "
            "on rows that lie at that step, and the changes are added up (an accumulated local "
            "effect). The curve shows what this input adds while the others stay, and has no band."
        )
    chief = [find_effect(subject, j) for j in places[:CHIEF_EFFECTS]]
    yield _panels(subject, chief, captions, fitting=1)
    if rest := [find_effect(subject, j, COARSE) for j in places[CHIEF_EFFECTS:]]:
        summary = f"{len(rest)} more inputs, on a finer scale that widens where it must"
        yield _folded(summary, _panels(subject, rest, captions, fitting=0.8))


def _panels(
    subject: Subject, effects: Sequence[Effect], captions: dict[int, str], fitting: float
) -> str:
    """On one scale, which the share `fitting` of the effects stay within."""
    common = [
        np.quantile([effect.span[0] for effect in effects], 1 - fitting),
        np.quantile([effect.span[1] for effect in effects], fitting),
    ]

    def draw(effect: Effect, ax: Axes) -> None:
        effect_plots.draw_effect(subject, effect, ax)
        low, high = min(common[0], effect.span[0]), max(common[1], effect.span[1])
        margin = max(0.08 * (high - low), 1e-9 * abs(low)) or 1.0
        ax.set_ylim(low - margin, high + margin)
        format_axis(ax, "y")
        ax.grid(axis="y", color="#eceff2")
        ax.set_axisbelow(True)

    pictures = [
        _panel(partial(draw, effect), subject.columns[effect.place].name, captions[effect.place])
        for effect in effects
    ]
    return f'<div class="panels">{"".join(pictures)}</div>'


def _pairs(subject: Subject, shares: dict[int, float]) -> Iterator[str]:
    ranked = ranked_pairs(subject, list(shares)).items()
    # A map of two inputs that move together would be mostly rows that never occur.
    pairs = [((i, j), share) for (i, j), share in ranked if j not in subject.group(i)][:MAX_PAIRS]
    if not pairs:
        return
    yield _heading("The strongest pairs", subject)
    yield _note(
        "The mean prediction as two inputs change. In brackets is the typical size of their joint "
        "effect, beyond the sum of their separate effects."
        + " Dots are rows: far from them, the colours are a guess."
        * (subject.cells is not None)
    )
    pictures = []
    for (i, j), share in pairs[:1] + [pair for pair in pairs[1:] if pair[1] >= WEAKEST_PAIR]:
        names = f"{subject.columns[i].name} and {subject.columns[j].name}"
        draw = partial(effect_plots.draw_pair, subject, i, j)
        caption = f"{names} (±{tables.number(share**0.5 * subject.predicted.std(), 3)})"
        pictures.append(_picture(draw, f"Heat map of {names}", HALF, 3.4, caption))
    yield _side_by_side(pictures)


def _picture(
    draw: Callable[[Axes], Any], alt: str, width: float, height: float, caption: str = ""
) -> str:
    from matplotlib.figure import Figure

    sizes = [(width, height)] + [(PHONE, height)] * (width > HALF)
    figures = [Figure(figsize=size, layout="constrained") for size in sizes]
    for figure in figures:
        draw(figure.add_subplot())
    return _embedded(figures, alt, caption)


def _panel(draw: Callable[[Axes], Any], name: str, caption: str) -> str:
    """Fixed margins give every panel the same scale, and spare a layout engine's time."""
    from matplotlib.figure import Figure

    figure = Figure()
    draw(ax := figure.add_subplot())
    below = 1.2 if any(tick.get_rotation() for tick in ax.get_xticklabels()[:1]) else 0.45
    height = below + 2.2
    figure.set_size_inches(3.2, height)
    ax.set_position((0.21, below / height, 0.74, 2 / height))
    return _embedded([figure], f"Effect of {name}", caption)


def _embedded(figures: Sequence[Any], alt: str, caption: str) -> str:
    """A second figure stands in for the first on a narrow screen."""
    wide, *narrow = map(_data_address, figures)
    sources = "".join(f'<source media="(max-width: 720px)" srcset="{each}">' for each in narrow)
    heading = f"<figcaption>{escape(caption)}</figcaption>" if caption else ""
    image = f'<img alt="{escape(alt)}" src="{wide}">'
    return f"<figure>{heading}<picture>{sources}{image}</picture></figure>"


def _data_address(figure: Any) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=170, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _table(rows: tables.Rows, kind: str = "numbers") -> str:
    lines = []
    for number, row in enumerate(rows[:MAX_TABLE_ROWS]):
        tag = "th" if number == 0 and kind != "facts" else "td"
        lines.append("<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>")
    if len(rows) > MAX_TABLE_ROWS:
        lines.append(f"<tr><td>and {len(rows) - MAX_TABLE_ROWS:,} more</td></tr>")
    return f'<table class="{kind}">{"".join(lines)}</table>'


def _scrolling(table: str, name: str) -> str:
    """For a table that may be wider than a phone. A keyboard can reach it too."""
    return f'<div class="wide" tabindex="0" role="region" aria-label="{name}">{table}</div>'


def _heading(text: str, subject: Subject | None = None) -> str:
    if subject is not None and subject.network.n_outputs > 1:
        text = f"{subject.name}: {text.lower()}"
    return f"<h2>{escape(text)}</h2>"


def _note(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _side_by_side(parts: Sequence[str]) -> str:
    return f'<div class="halves">{"".join(parts)}</div>'


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{content}</details>"
