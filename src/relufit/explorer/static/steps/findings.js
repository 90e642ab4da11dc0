// What the runs of step 6 show, in words that are worked out from them.

import { counted, extent, short } from "../numbers.js";

export const EXACT = 1e-12; // a share of the target's variance that is only rounding
const COUNT_DEAD_AT = 20; // units
const COMPARE_AT = 40;

/** {even, best} by width, and `trained` as a list of runs for each width, the best run first. */
export function sortFits(fits) {
  const of = (kind) => fits.filter((fit) => fit.kind === kind);
  const runs = of("trained").sort((p, q) => p.width - q.width || p.error - q.error);
  const widths = [...new Set(runs.map(({ width }) => width))];
  const trained = widths.map((width) => runs.filter((run) => run.width === width));
  return { even: of("even"), best: of("best"), trained };
}

/** Three figures, each with its sentence. Training is judged by its median run. */
export function findings(target, { even, trained }, busy) {
  const floor = EXACT * target.spread ** 2;
  const rows = trained.flatMap((runs) => {
    const { width, error } = runs[runs.length >> 1];
    const rival = even.find((fit) => fit.width === width);
    return rival ? [{ width, runs, ratio: error / rival.error, exact: rival.error <= floor }] : [];
  });
  if (busy || !rows.length) {
    return {
      raceFigure: "…",
      race: "The runs are still training.",
      wideFigure: "",
      wide: "",
      deathsFigure: "",
      deaths: "",
    };
  }
  const upTo = (most) => rows.findLast(({ width }) => width <= most);
  return { ...race(rows), ...wide(upTo(COMPARE_AT)), ...deaths(upTo(COUNT_DEAD_AT)) };
}

function race(rows) {
  const wins = ({ ratio, exact }) => !exact && ratio < 0.99;
  const last = rows.findLastIndex(wins);
  if (last < 0)
    return { raceFigure: "No lead", race: "The median run beats even kinks at no width." };
  const widths = rows.filter(wins).map(({ width }) => width);
  const lead = `The median run beats even kinks at width${widths.length > 1 ? "s" : ""} ${new Intl.ListFormat("en-GB").format(widths.map(String))}`;
  if (last === rows.length - 1) return { raceFigure: "Still ahead", race: `${lead}.` };
  return {
    raceFigure: `No lead from ${rows[last + 1].width} units`,
    race: `${lead}, and at none wider.`,
  };
}

function wide({ width, ratio, exact }) {
  const at = `At ${counted(width, "unit")}`;
  if (exact) return { wideFigure: "Exact", wide: `${at}, even kinks leave no error to beat.` };
  if (Math.abs(ratio - 1) < 0.05) {
    return { wideFigure: "Level", wide: `${at}, the median run and even kinks are within 5%.` };
  }
  const figure = `${short(Math.max(ratio, 1 / ratio), 2)}×`;
  return {
    wideFigure: `${figure} ${ratio < 1 ? "better" : "worse"}`,
    wide: `${at}, that is how the median run's squared error compares with even kinks.`,
  };
}

function deaths({ width, runs }) {
  const [fewest, most] = extent(runs.map(({ dead }) => dead.length));
  return {
    deathsFigure: `${fewest === most ? most : `${fewest} to ${most}`} of ${width}`,
    deaths: `That many units are dead when training ends, in ${runs.length} runs.`,
  };
}
