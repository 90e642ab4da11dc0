"""The pages' files, and the settings that they start from."""

import json
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any

from relufit.explorer import curve_fits, many_inputs, questions, target_curves

STATIC = Path(__file__).parent / "static"
STYLES = ("page", "controls", "charts", "profiler", "screens")


def static_files() -> dict[str, str]:
    """The text of each module and of the style sheet, by its path in the page's address."""
    modules = {path.relative_to(STATIC).as_posix(): path for path in sorted(STATIC.rglob("*.js"))}
    style = "".join((STATIC / "styles" / f"{name}.css").read_text("utf-8") for name in STYLES)
    return {"style.css": style} | {name: path.read_text("utf-8") for name, path in modules.items()}


def explorer_html(head: str, **settings: Any) -> str:
    """The page, with `head` to load its style and code, and `settings` beside the common ones."""
    common = {
        "curves": {name: formula for name, (formula, _, _) in target_curves.CURVES.items()},
        "maxWidth": target_curves.MAX_WIDTH,
        "frameSteps": curve_fits.frame_steps(),
        "sweepRate": curve_fits.SWEEP_RATE,
        "sweepSeeds": len(curve_fits.SWEEP_SEEDS),
        "maxSeed": questions.MAX_SEED,
        "allRows": many_inputs.ROWS,
        "maxIdle": max(many_inputs.IDLE),
        "models": many_inputs.NAMES,
    }
    return page_html("A ReLU network is a polyline", head, common | settings)


def page_html(title: str, head: str, settings: Mapping[str, Any]) -> str:
    template = Template((STATIC / "page.html").read_text("utf-8"))
    return template.substitute(title=title, head=head, settings=script_json(settings))


def script_json(value: Mapping[str, Any]) -> str:
    """JSON in which no text can end the script element that holds it."""
    return json.dumps(value).replace("<", "\\u003c")
