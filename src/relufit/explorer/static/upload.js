// Opening a file: the one being read, and what the reader asks about it.

import { isLive, post, settings } from "./source.js";
import { set } from "./state.js";

const files = new Map(); // what each table was read from, by its key: {file, answers}

/** The latest file, until it is the target: {file, answers, stop}, then {refusal, choices} too. */
export let opening = null;

/** Only the latest file counts, and only until another target is chosen. */
export function abandon() {
  opening?.stop.abort();
  opening = null;
}

addEventListener("hashchange", () => {
  abandon(); // a link, or Back, chooses a target too
  set({});
});

/** `answers` are the reader's choices that the user has taken so far. */
export async function open(file, answers = []) {
  abandon();
  const own = (opening = { file, answers, stop: new AbortController() });
  set({});
  const { key, table, refusal, choices = [] } = await send(own);
  if (own !== opening) return;
  if (refusal) {
    const question = choices.length ? " Which of these is right?" : "";
    Object.assign(own, { refusal: `${file.name}: ${refusal}${question}`, choices });
    return set({});
  }
  opening = null;
  settings.tables[key] = table;
  files.set(key, own);
  set({ target: "table", table: key, x: table.x, y: table.y });
}

/** What the user can still choose, each as {label, take}: about a refused file, else this table. */
export function choicesFor(key) {
  const { file, answers } = opening ?? files.get(key) ?? {};
  const choices = opening ? opening.choices : file && settings.tables[key].choices;
  return (choices ?? []).map((choice) => ({
    label: choice.label,
    // What was said about one sheet does not hold for another.
    take: () => open(file, choice.option === "sheet" ? [choice] : [...answers, choice]),
  }));
}

async function send({ file, answers, stop }) {
  if (!isLive) return { refusal: "A saved copy cannot read files. Run relufit explore for that." };
  if (file.size > settings.maxUpload) {
    const limit = `${settings.maxUpload / 2 ** 20} MiB`;
    return { refusal: `It is larger than ${limit}. Name it after relufit explore instead.` };
  }
  const body = await file.arrayBuffer().catch(() => null);
  if (!body) return { refusal: "It cannot be opened as a file." };
  const query = new URLSearchParams({ name: file.name, choices: JSON.stringify(answers) });
  return post(`upload?${query}`, body, stop.signal);
}
