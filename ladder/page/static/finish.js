// Training the real model, and its files.

import { $, element, redraw } from "./dom.js";

export function showFinish({ finishing, fillable }) {
  const { status, steps, done, lines, files } = finishing;
  $("limit-label").hidden = !fillable.length;
  const errors = fillable.map((each) => each.error);
  redraw($("limit"), errors, () => [
    element("option", { value: 0 }, "every row"),
    ...errors.map((error) => element("option", { value: error }, `as many as allow ${100 * error}% error`)),
  ]);
  $("start").disabled = status === "running";
  const mark = (at) => (at < done ? "done" : at > done ? "waiting" : status === "failed" ? "failed, as it says below" : "under way…");
  redraw($("steps"), [steps, done, status], () => steps.map((step, at) => element("li", {}, `${step}: ${mark(at)}`)));
  redraw($("downloads"), files, () =>
    files.map((name) => element("a", { class: "download", href: `download/${name}`, download: "" }, name)),
  );
  $("lines").hidden = !lines.length;
  redraw($("lines"), lines, () => [lines.join("\n")]);
}
