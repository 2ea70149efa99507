// A bar for each day. Lengths are percentages, so the chart fits any width without being measured.

import { el, fill, svg } from "../common/dom.js";
import { day } from "./format.js";

/**
 * @param {object} series
 * @param {string} series.name
 * @param {string[]} series.dates
 * @param {number[]} series.values
 * @param {string[]} series.labels the values in words
 */
export function barChart({ name, dates, values, labels }) {
  const top = roundUp(Math.max(1, ...values));
  const bottom = 0 - roundUp(-Math.min(0, ...values)); // A bare minus would label the axis "-0".
  const y = (/** @type {number} */ value) => (100 * (top - value)) / (top - bottom);
  const step = 100 / values.length;
  const bars = values.map((value, i) => svg("rect", {
    x: `${step * (i + 0.16)}%`, width: `${step * 0.68}%`, y: `${y(Math.max(value, 0))}%`, height: `${Math.abs(y(value) - y(0))}%`, rx: 2,
  }));
  const ticks = [top, bottom < 0 ? 0 : top / 2, bottom];
  const rules = ticks.flatMap((value) => [
    svg("line", { x2: "100%", y1: `${y(value)}%`, y2: `${y(value)}%` }),
    svg("text", { x: "100%", dx: 8, y: `${y(value)}%`, dy: 4 }, value.toLocaleString(undefined, { notation: "compact" })),
  ]);

  const readout = el("output", { class: "readout" });
  let chosen = -1;
  const choose = (/** @type {number} */ index) => {
    chosen = index;
    bars.forEach((bar, i) => bar.classList.toggle("faint", index >= 0 && i !== index));
    fill(readout, index >= 0 && `${day(dates[index])}: ${labels[index]}`);
  };
  const within = (/** @type {number} */ index) => Math.max(0, Math.min(values.length - 1, index));
  const plot = svg("svg", {
    tabindex: 0, role: "img", "aria-label": `${name} by day. The arrow keys read each day.`,
    onpointermove: (/** @type {PointerEvent} */ event) => {
      const { left, width } = plot.getBoundingClientRect();
      choose(within(Math.floor(((event.clientX - left) / width) * values.length)));
    },
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (move) choose(within(chosen + move));
    },
    onfocus: () => chosen < 0 && choose(values.length - 1),
    onblur: () => choose(-1),
    onpointerleave: () => choose(-1),
  }, rules, bars);
  return el("figure", { class: "chart" }, plot, el("figcaption", {}, el("span", {}, day(dates[0])), readout, el("span", {}, "Today")));
}

/**
 * Gives a round number at or above the value, whose half is whole too.
 * @param {number} value
 */
function roundUp(value) {
  if (value <= 0) return 0;
  const unit = Math.max(2, 2 * 10 ** Math.floor(Math.log10(value / 2)));
  return Math.ceil(value / unit) * unit;
}
