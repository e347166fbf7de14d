// Labelling: which item is shown, and what each key does to it.

import { card, grid, preload } from "./cards.js";
import { $, element, redraw } from "./dom.js";
import { showFinish } from "./finish.js";
import { showProgress } from "./progress.js";
import { call, Outbox, Refusal } from "./server.js";

const KEYS = "1234567890abcehijklmopqtvwxyz";
const SKIPPED = "skip";
// With one more item at hand no key waits for the server, and a new label still counts soon.
const AT_HAND = 2;
// A duplicated tab copies the storage, so the name is kept there only across a reload.
const tab = sessionStorage.tab ?? crypto.randomUUID();
delete sessionStorage.tab;
addEventListener("pagehide", () => (sessionStorage.tab = tab));

let state = null;
let view = "label";
const queues = { label: [], doubts: [] };
let exhausted = false;
let alike = [];
let tags = new Set();
let shown;
let [notice, gone, lastSaved] = ["", "", ""];
const history = [];
const outbox = new Outbox(draw, (message, changes) => {
  notice = `Not saved. ${message}`;
  lastSaved = "";
  const at = history.findIndex((step) => step.changes === changes);
  // The item comes back, so that this cannot be missed, unless the table has changed under it.
  for (const step of at < 0 ? [] : history.splice(at, 1)) if (step.items[0].table === state.table) queues[step.view].unshift(step.items[0]);
});

const current = () => queues[view]?.[0];
const typed = () => $("search").value.trim();
const tagsOf = (label) => label.split(state.separator).filter((name) => state.classes.some((c) => c.name === name));

function matching() {
  const wanted = typed().toLowerCase();
  const rank = (name) => (name.toLowerCase() === wanted ? 0 : name.toLowerCase().startsWith(wanted) ? 1 : 2);
  const names = state.classes.map((each) => each.name).filter((name) => name.toLowerCase().includes(wanted));
  return names.sort((one, other) => rank(one) - rank(other));
}

function draw() {
  const trouble = outbox.trouble || gone;
  $("trouble").textContent = trouble ? `${trouble} ${outbox.size ? "Your last label is not saved yet." : ""}` : notice;
  $("trouble").hidden = !$("trouble").textContent;
  $("saved").textContent = outbox.size ? "Saving…" : lastSaved;
  if (!state) return;
  document.title = `${state.title} – ladder`;
  $("title").textContent = state.title;
  for (const button of document.querySelectorAll("nav button")) button.ariaCurrent = button.dataset.view === view;
  $("work").hidden = view === "finish";
  $("finish").hidden = view !== "finish";
  showProgress(state);
  showFinish(state);
  drawItem();
  drawAnswers();
}

function drawItem() {
  const item = current();
  const none = view === "doubts" ? "No label looks doubtful just now." : exhausted ? "Every row is labelled or skipped." : "Loading…";
  redraw($("item"), [item?.row ?? none, alike.length], () =>
    alike.length ? [grid(alike)] : item ? card(item) : [element("p", { class: "empty" }, none)],
  );
  $("item").dataset.row = item?.row ?? "";
  if (item !== shown) {
    shown = item;
    tags = new Set(item ? tagsOf(item.label || item.guess) : []);
    $("item").scrollTop = 0;
  }
  if (!item) return void ($("about").textContent = "");
  const id = item.cells.find((cell) => cell.is_id)?.text;
  const why = alike.length
    ? "Untick those that differ, and label the rest together."
    : view === "doubts"
      ? `Labelled ${item.label}, but the other labels suggest ${item.guess}.`
      : item.random ? "Drawn at random for the estimate, so no guess is shown." : "Picked as worth a label.";
  $("about").textContent = [`Row ${item.row + 1}`, id, why].filter(Boolean).join(" · ");
}

function drawAnswers() {
  const [item, kind] = [current(), state.kind];
  $("kinds").hidden = state.labelled > 0;
  document.querySelector(`#kinds [value=${kind}]`).checked = true;
  const names = kind === "regression" ? [] : matching();
  const button = (name) => {
    const key = KEYS[state.classes.findIndex((each) => each.name === name)] ?? null;
    const attributes = {
      class: item?.guess === name && kind !== "tags" ? "guess" : null,
      "aria-pressed": kind === "tags" ? tags.has(name) : null,
      "aria-keyshortcuts": key,
      "aria-label": name,
      click: () => choose(name),
    };
    return element("button", attributes, key && element("kbd", {}, key.toUpperCase()), ` ${name}`);
  };
  redraw($("classes"), [kind, names, [...tags], item?.guess], () => names.map(button));

  const noun = kind === "tags" ? "tag" : "class";
  const hint = kind === "regression" ? "Type a number" : state.classes.length ? `Find or add a ${noun} ( / )` : `Name your first ${noun} ( / )`;
  Object.assign($("search"), { placeholder: hint, ariaLabel: hint, inputMode: kind === "regression" ? "decimal" : "text" });
  const [words] = confirmation();
  $("confirm").hidden = !words;
  redraw($("confirm"), words, () => [`${words} `, element("kbd", {}, "Enter")]);
  $("skip").firstChild.textContent = view === "doubts" ? "Keep" : "Skip";
  $("skip").disabled = !item;
  $("undo").disabled = !history.length;
  $("grid").disabled = !item || state.reading || view !== "label";
  $("rename").disabled = !state.classes.length;
}

// What Enter does now, in words and as a function.
function confirmation() {
  const [item, text] = [current(), typed()];
  if (text && state.kind === "regression") return ["Save", () => answer(text)];
  if (text) return matching().length ? [`Choose ${matching()[0]}`, () => choose(matching()[0])] : [`Add ${text}`, addClass];
  if (item && state.kind === "tags") return [tags.size ? "Save tags" : "No tags", () => answer([...tags].join(state.separator) || "none")];
  return item?.guess ? [`Accept ${item.guess}`, () => answer(item.guess)] : ["", () => {}];
}

function choose(name) {
  $("search").value = "";
  $("search").blur();
  if (state.kind !== "tags") return answer(name);
  if (!tags.delete(name)) tags.add(name);
  draw();
}

let adding = false;
async function addClass() {
  const [text, item] = [typed(), current()];
  if (adding) return;
  adding = true;
  const name = await attempt("add", { name: text });
  await refresh();
  adding = false;
  if (name && item === current()) choose(name);
}

function answer(label) {
  const item = current();
  if (!item || outbox.trouble) return;
  if (state.kind === "regression" && label !== SKIPPED && !/^[-+]?[\d.,]*\d(e[-+]?\d+)?$/i.test(label)) {
    notice = `${label} is not a number.`;
    return draw();
  }
  const ticked = [...$("item").querySelectorAll(":checked")].map((box) => +box.value);
  const items = alike.length ? alike.filter((each) => ticked.includes(each.row)) : [item];
  const changes = items.map(({ row, key, picked, label: was }) => ({ row, key, picked, label, was }));
  [alike, notice, $("search").value] = [[], "", ""];
  if (!changes.length) return draw();
  queues[view] = queues[view].filter((each) => !changes.some(({ row }) => row === each.row));
  history.push({ view, items, changes });
  lastSaved = label === SKIPPED ? "Skipped" : `Saved ${items.length > 1 ? `${items.length} rows` : `row ${items[0].row + 1}`}: ${label}`;
  outbox.add(changes);
  topUp();
}

function skip() {
  if (view === "label") return answer(SKIPPED);
  queues.doubts.shift();
  draw();
}

function undo() {
  if (outbox.trouble || !history.length) return;
  const step = history.pop();
  [view, alike, notice, lastSaved] = [step.view, [], "", "Undone"];
  queues[view].unshift(step.items[0]);
  outbox.add(step.changes.map((change) => ({ ...change, label: change.was, was: change.label })));
}

async function toggleGrid() {
  const item = current();
  if (!item || view !== "label") return;
  const others = alike.length ? [] : ((await attempt("alike", { row: item.row, key: item.key })) ?? []);
  alike = others.length && current() === item ? [item, ...others] : [];
  draw();
  $("item").querySelector("input")?.focus();
}

function rename() {
  if (!state.classes.length) return;
  $("old").replaceChildren(...state.classes.map(({ name }) => element("option", { value: name }, name)));
  $("new").value = $("renaming").returnValue = "";
  $("renaming").showModal();
}

async function show(wanted) {
  if (wanted === "doubts") queues.doubts = (await attempt("doubts")) ?? [];
  [view, alike, notice] = [wanted, [], ""];
  draw();
  if (view === "finish") $("start").focus();
}

async function attempt(name, body) {
  try {
    const result = await call(name, body);
    gone = "";
    return result;
  } catch (error) {
    if (error instanceof Refusal) notice = error.message;
    else gone = error.message;
    draw();
  }
}

let asking = false;
async function topUp() {
  if (asking || queues.label.length >= AT_HAND) return;
  asking = true;
  const held = [...queues.label.map((item) => item.row), ...outbox.rows];
  const items = await attempt("next", { tab, held, count: AT_HAND - queues.label.length });
  asking = false;
  if (!items) return;
  exhausted = !items.length;
  items.forEach(preload);
  queues.label.push(...items.filter(({ row }) => !queues.label.some((item) => item.row === row)));
  draw();
  if (!exhausted) topUp();
}

async function refresh() {
  const before = state?.table;
  state = (await attempt("state")) ?? state;
  // The rows have other numbers now. The one on the screen stays, since its key still finds it.
  if (before && state.table !== before) [queues.label, queues.doubts, alike] = [queues.label.slice(0, 1), [], []];
  draw();
}

function onKey(event) {
  if (!state || $("renaming").open || event.isComposing || event.altKey) return;
  const key = event.key.toLowerCase();
  const isTyping = event.target === $("search");
  const search = () => $("search").focus();
  const commands = { s: skip, u: undo, g: toggleGrid, r: rename, n: search, "/": search, d: () => show("doubts"), f: () => show("finish") };
  let action;
  if (event.ctrlKey || event.metaKey) action = key === "z" && !typed() && undo;
  else if (key === "escape") action = () => (($("search").value = ""), $("search").blur(), show("label"));
  else if (view === "finish") action = key === "d" && commands.d;
  else if (key === "enter" && !event.target.matches("button:focus-visible, a")) {
    action = event.shiftKey && typed() && state.kind !== "regression" ? addClass : confirmation()[1];
  } else if (state.kind === "regression" && /^[\d.,+-]$/.test(key)) search();
  else if (!isTyping || state.kind === "regression") {
    const name = key.length === 1 && state.classes[KEYS.indexOf(key)]?.name;
    action = name ? () => choose(name) : Object.hasOwn(commands, key) && commands[key];
  }
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
}

addEventListener("keydown", onKey);
// A button that was clicked must not take the Enter that is meant for the item.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
for (const button of document.querySelectorAll("nav button")) button.onclick = () => show(button.dataset.view);
for (const [id, action] of Object.entries({ skip, undo, rename, grid: toggleGrid })) $(id).onclick = action;
$("confirm").onclick = () => confirmation()[1]();
$("search").oninput = $("target").onchange = draw;
$("kinds").onchange = (event) => attempt("kind", { kind: event.target.value }).then(refresh);
$("start").onclick = () => attempt("finish", { target_error: +$("limit").value }).then(refresh);
$("renaming").onclose = async () => {
  if (!$("renaming").returnValue) return;
  await attempt("rename", { old: $("old").value, name: $("new").value });
  history.length = 0;
  for (const item of queues.label) item.guess = "";
  tags.clear();
  await refresh();
  if (view === "doubts") show(view);
};

outbox.send();
for (;;) {
  await Promise.all([refresh(), topUp()]);
  await new Promise((resolve) => setTimeout(resolve, 700));
}
