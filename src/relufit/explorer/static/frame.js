// What the explorer and the profiler share around their content: the theme, and when to draw.

import { onAnswer } from "./source.js";

export const main = document.querySelector("main");

/** Call `draw` now, and whenever anything changes. It returns whether it still awaits an answer. */
export function keepDrawn({ state, set, onChange }, draw) {
  let scheduled = 0;
  function drawNow() {
    cancelAnimationFrame(scheduled);
    scheduled = 0;
    document.documentElement.dataset.theme = state.theme;
    main.ariaBusy = draw();
  }
  const drawSoon = () => (scheduled ||= requestAnimationFrame(drawNow));

  document.getElementById("theme").onclick = () => {
    const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
    const isDark = state.theme === "auto" ? prefersDark : state.theme === "dark";
    set({ theme: isDark ? "light" : "dark" });
  };
  onChange(drawNow);
  onAnswer(drawSoon);
  new ResizeObserver(drawSoon).observe(main);
  // A file dropped where none is taken would otherwise replace the page.
  for (const type of ["dragover", "drop"])
    addEventListener(type, (event) => event.preventDefault());
  drawNow();
}
