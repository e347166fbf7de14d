// The counts, the estimate against the number of labels, and what could be filled.

import { $, element, redraw } from "./dom.js";

const TITLES = { error_percent: "Estimated error", rmse: "Estimated error (RMSE)", f1_percent: "Estimated F1" };
const percent = (share) => `${Math.round(100 * share)}%`;
const worded = (point, value) => (point.metric === "rmse" ? `${+value.toPrecision(3)}` : `${value.toFixed(1)}%`);

export function showProgress(state) {
  $("labelled").textContent = state.labelled.toLocaleString();
  $("rows").textContent = `of ${state.rows.toLocaleString()} rows`;
  const max = Math.max(1, ...state.classes.map((each) => each.count));
  redraw($("counts"), state.classes, () =>
    state.classes.map(({ name, count }) =>
      element("li", {}, element("span", {}, name), element("progress", { max, value: count, "aria-hidden": true }), element("span", {}, `${count}`)),
    ),
  );
  showEstimate(state);
  $("activity").textContent = state.failure
    ? `Your labels are safe, but learning has stopped: ${state.failure}`
    : state.reading
      ? "Still reading the rows. Until then they come at random."
      : state.learning ? "Learning…" : "Up to date.";

  $("filling").hidden = !state.fillable.length;
  const errors = state.fillable.map((each) => each.error);
  redraw($("target"), errors, () =>
    errors.map((error) => element("option", { value: error, selected: error === 0.05 ? "" : null }, percent(error))),
  );
  const chosen = state.fillable.find((each) => each.error === +$("target").value);
  $("share").textContent = chosen ? percent(chosen.share) : "";
}

function showEstimate({ estimate, history }) {
  $("chart").toggleAttribute("hidden", !estimate || history.length < 2);
  if (!estimate) {
    $("estimate").replaceChildren(element("span", { class: "quiet" }, "It comes from the rows drawn at random, once about twenty rows are labelled."));
    $("advice").textContent = "";
    return;
  }
  const interval = `95% interval ${worded(estimate, estimate.low)} to ${worded(estimate, estimate.high)}`;
  $("metric").textContent = TITLES[estimate.metric];
  $("estimate").replaceChildren(element("strong", {}, worded(estimate, estimate.value)), element("br"), element("span", { class: "quiet" }, interval));
  $("advice").textContent = advice(estimate, history);
  $("chart").setAttribute("aria-label", `${TITLES[estimate.metric]} against the number of labels`);
  if (history.length > 1) redraw($("chart"), history, () => chart(history));
}

function advice(now, history) {
  const then = history.findLast((point) => point.labels <= now.labels * 0.6);
  const stop = `Stop when ${worded(now, now.metric === "f1_percent" ? now.low : now.high)}, the worse end, would do for you.`;
  if (!then) return stop;
  const gain = (now.metric === "f1_percent" ? -1 : 1) * (then.value - now.value);
  const trend = gain > (now.high - now.low) / 4 ? "It is still improving" : "It has not clearly improved";
  return `${trend} since ${then.labels} labels. ${stop}`;
}

function chart(history) {
  const [first, last] = [history[0], history.at(-1)];
  const top = Math.max(...history.map((point) => point.high)) || 1;
  const x = (point) => 46 + (248 * (point.labels - first.labels)) / (last.labels - first.labels);
  const y = (value) => 108 - (100 * value) / top;
  const path = (points, key) => points.map((point) => `${x(point)},${y(point[key])}`).join(" ");
  const text = (left, down, anchor, words) => element("text", { x: left, y: down, "text-anchor": anchor }, words);
  return [
    element("polygon", { points: `${path(history, "high")} ${path(history.toReversed(), "low")}` }),
    element("polyline", { points: path(history, "value") }),
    element("circle", { cx: x(last), cy: y(last.value), r: 3.5 }),
    text(41, 14, "end", worded(last, top)),
    text(41, 110, "end", "0"),
    text(46, 126, "start", `${first.labels}`),
    text(298, 126, "end", `${last.labels} labels`),
  ];
}
