// Training the real model: what came of it, and its files.

import { $, counted, element, redraw } from "./dom.js";
import { TITLES, worded } from "./progress.js";
import { command } from "./server.js";
import { page } from "./store.js";

const ENDINGS = { running: "under way…", failed: "failed", stopped: "stopped" };

export function drawFinish() {
  if (page.view !== "finish") return;
  const { finishing, has_confidence: hasConfidence } = page.state;
  const { status, steps, done, lines, files } = finishing;
  $("limit-label").hidden = !hasConfidence;
  $("start").disabled = status === "running";
  $("stop").hidden = status !== "running";
  $("outdated").hidden = !finishing.is_outdated;
  $("failed").hidden = status !== "failed" || finishing.is_outdated;
  $("failed").textContent = `${steps[done]} failed. ${lines.at(-1) ?? ""}`;
  redraw($("outcome"), [finishing.counts, finishing.estimate], () => outcomeOf(finishing));
  $("left-blank").hidden = !finishing.counts?.blank || !finishing.target_error;
  $("left-blank").textContent =
    `Only so many could be filled while being 90% sure of at most ${Math.round(100 * finishing.target_error)}% ` +
    "error. Label more rows, or allow more error.";
  redraw($("downloads"), files, () =>
    files.map((name) => element("a", { class: "download", href: `download/${name}`, download: "" }, name)),
  );
  $("folder").textContent = files.length ? `They are in ${finishing.folder}.` : "";
  const progress = (at) => (at < done ? "done" : at > done ? "waiting" : ENDINGS[status]);
  $("steps").hidden = !status || status === "done";
  redraw($("steps"), [done, status], () => steps.map((step, at) => element("li", {}, `${step}: ${progress(at)}`)));
  $("log").hidden = !lines.length;
  redraw($("lines"), lines, () => [lines.join("\n")]);
}

function outcomeOf({ counts, estimate }) {
  if (!counts) return [];
  const figure = (value, words) => element("p", {}, element("strong", {}, value), element("span", { class: "quiet" }, words));
  return [
    figure(counts.filled.toLocaleString(), `filled, beside your ${counted(counts.given, "label")}`),
    figure(counts.blank.toLocaleString(), "left blank"),
    estimate ? figure(worded(estimate.metric, estimate.value), about(estimate)) : figure("–", "The labels give no estimate."),
  ];
}

function about({ metric, interval }) {
  const ends = interval?.map((end) => worded(metric, end)).join(" to ");
  return `${TITLES[metric]} over all unlabelled rows${ends ? ` (95% interval ${ends})` : ""}`;
}

$("start").onclick = () => command("finish", { target_error: page.state.has_confidence ? Number($("limit").value) : 0 });
$("stop").onclick = () => command("stop");
