// Where the numbers come from: the server, or the answers stored in a saved page.

export const settings = JSON.parse(document.getElementById("settings").textContent);
export const isLive = !settings.store;

const KEPT = 300;
const PAUSE = 150; // milliseconds for which a sweep waits while the reader still types or draws
const OFFLINE = "The server does not answer. Run relufit explore again, then reload this page.";
const NOT_SAVED = "This saved copy does not hold that fit. Run relufit explore to make it.";
const answers = new Map();
const latest = new Map(); // by the question's name
let listener = () => {};

export function onAnswer(callback) {
  listener = callback;
}

/**
 * The answer so far, as {items, done, refusal}. It fills as items arrive, and asking again costs
 * nothing. A new question of the same name cancels one that is not finished.
 */
export function ask(name, question = {}) {
  const key = keyOf(name, question);
  const last = latest.get(name);
  if (last && last.key !== key && (!last.done || last.refusal)) forget(last);
  if (!answers.has(key)) {
    const answer = { key, items: [], done: false, refusal: "", stop: new AbortController() };
    answer.asked = performance.now();
    answers.set(key, answer);
    if (answers.size > KEPT) forget(answers.values().next().value);
    const isHasty = name.endsWith("sweep") && answer.asked - last?.asked < 3 * PAUSE;
    (isLive ? fromServer(name, question, answer, isHasty) : fromStore(answer))
      .catch(() => (answer.refusal = OFFLINE))
      .then(() => {
        answer.done = true;
        listener();
      });
  }
  latest.set(name, answers.get(key));
  return answers.get(key);
}

/** Send something for the server to keep. The answer is an object, which may be {refusal}. */
export async function post(path, body, signal) {
  try {
    const answer = await (await fetch(`api/${path}`, { method: "POST", body, signal })).json();
    latest.forEach((each) => each.refusal && forget(each)); // this may be what they missed
    return answer;
  } catch {
    return { refusal: OFFLINE };
  }
}

function forget(answer) {
  answer.stop.abort();
  if (answers.get(answer.key) === answer) answers.delete(answer.key);
}

function keyOf(name, question) {
  const sorted = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
  return JSON.stringify([name, question], sorted);
}

async function fromServer(name, question, answer, isHasty) {
  if (isHasty) await new Promise((resume) => setTimeout(resume, PAUSE));
  const request = { method: "POST", body: JSON.stringify(question), signal: answer.stop.signal };
  const response = await fetch(`api/${name}`, request);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const item of lines.map((line) => JSON.parse(line))) {
      if (item.refusal) answer.refusal = item.refusal;
      else answer.items.push(item);
    }
    listener();
  }
  if (!response.ok) answer.refusal = rest;
}

const store = isLive ? null : unpack(settings.store);

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const stored = await new Response(text).json();
  return new Map(stored.map(([name, question, items]) => [keyOf(name, question), items]));
}

async function fromStore(answer) {
  const items = (await store).get(answer.key);
  if (items) answer.items = items;
  else answer.refusal = NOT_SAVED;
}
