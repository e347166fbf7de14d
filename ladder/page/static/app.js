// The frame of the page: it draws the view that is open, and keeps the server's state fresh.

import { drawAnswers } from "./answers.js";
import { drawClasses } from "./classes.js";
import { redo, show, undo } from "./commands.js";
import { $ } from "./dom.js";
import { drawFinish } from "./finish.js";
import "./input.js";
import { drawItem } from "./item.js";
import { drawMine, refreshMine } from "./mine.js";
import { drawProgress } from "./progress.js";
import { refreshRows } from "./rows.js";
import { isBusy, refreshState, resumeCommand } from "./server.js";
import { isWorking, onChange, page, update } from "./store.js";

const POLL_MILLISECONDS = 700;

function draw() {
  const { state, view } = page;
  drawMessages();
  if (!state) return;
  document.title = `${state.title} – ladder`;
  document.body.dataset.view = view;
  $("title").textContent = state.title;
  for (const button of document.querySelectorAll("nav button")) {
    button.setAttribute("aria-current", button.dataset.view === (view === "edit" ? "mine" : view));
  }
  $("work").hidden = !isWorking();
  for (const name of ["mine", "classes", "finish"]) $(name).hidden = view !== name;
  for (const name of ["undo", "redo"]) {
    Object.assign($(name), { disabled: !state[name], title: state[name] });
  }
  drawProgress();
  drawItem();
  drawAnswers();
  drawMine();
  drawClasses();
  drawFinish();
}

function drawMessages() {
  const { outage, notice, state } = page;
  const unsaved = outage && isBusy() && "Your last change is not saved yet.";
  const failure = state?.failure && `Your labels are safe, but learning has stopped: ${state.failure}`;
  const warnings = [outage, unsaved, notice, state?.trouble, failure].filter(Boolean);
  $("trouble").textContent = warnings.join(" ");
  $("trouble").hidden = !warnings.length;
  $("saved").textContent = isBusy() ? "Saving…" : page.status;
  document.body.setAttribute("aria-busy", isBusy());
}

onChange(draw);
for (const button of document.querySelectorAll("nav button")) {
  button.onclick = () => show(button.dataset.view);
}
$("undo").onclick = undo;
$("redo").onclick = redo;
$("trouble").onclick = () => update({ notice: "" });

await resumeCommand();
for (;;) {
  await refreshState();
  await Promise.all([refreshRows(), refreshMine()]);
  await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
}
