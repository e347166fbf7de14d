// My labels: the newest first, to be searched, changed or withdrawn. Skipped rows are here too.

import { edit, saveLabel, step } from "./commands.js";
import { $, counted, element, redraw } from "./dom.js";
import { isBusy, query } from "./server.js";
import { page, SKIPPED, update } from "./store.js";

const PAGE_SIZE = 50;

let count = PAGE_SIZE;
// The server's answer, and what it was asked.
let [listing, asked] = [null, ""];

function request() {
  const [group, name = ""] = JSON.parse($("filter").value || '["labelled"]');
  return { group, name, words: $("find").value.trim(), count };
}

export async function refreshMine() {
  if (page.view !== "mine") return;
  const answer = await query("listing", request());
  if (!answer) return;
  listing = answer;
  update();
}

export function drawMine() {
  if (page.view !== "mine") return void ([listing, asked] = [null, ""]);
  drawFilter();
  // The list is fetched at once when it is opened or its subject changes, and not at the next poll.
  const subject = JSON.stringify([request(), page.status, isBusy()]);
  if (subject !== asked && !isBusy()) refreshMine();
  asked = subject;
  const entries = listing?.entries ?? [];
  redraw($("entries"), entries, () => entries.map(entryOf));
  $("found").textContent = listing ? `${counted(listing.count, "row")}, the newest first` : "Loading…";
  $("older").hidden = !listing || listing.count <= entries.length;
  $("bring-back").hidden = request().group !== "skipped" || !page.state.skipped;
}

function drawFilter() {
  const { classes, labelled, skipped, set_aside: setAside } = page.state;
  const options = [
    [["labelled"], `All labels (${labelled})`],
    ...classes.map(({ name, count }) => [["labelled", name], `${name} (${count})`]),
    [["skipped"], `Skipped rows (${skipped})`],
    ...(setAside.length ? [[["set_aside"], `Photos set aside (${setAside.length})`]] : []),
  ];
  const chosen = $("filter").value;
  const option = ([subject, words]) => {
    const value = JSON.stringify(subject);
    return element("option", { value, selected: value === chosen ? "" : null }, words);
  };
  redraw($("filter"), options, () => options.map(option));
}

function entryOf(entry) {
  const { row, id, text, photo, label, fault } = entry;
  const isLabelled = label && label !== SKIPPED;
  const button = (words, click) => element("button", { click, "aria-label": `${words} row ${row + 1}` }, words);
  const heading = [`Row ${row + 1}`, id, isLabelled && entry.is_in_table && "from your table"];
  return element(
    "li",
    { "data-row": row },
    photo && !fault && element("img", { src: `${photo}?small`, alt: "", loading: "lazy" }),
    element(
      "div",
      {},
      isLabelled && element("b", { dir: "auto" }, label),
      element("span", { class: "quiet" }, heading.filter(Boolean).join(" · ")),
      element("p", { dir: "auto" }, fault || text),
    ),
    !fault && button(isLabelled ? "Change" : "Label", () => edit(entry)),
    label && button(isLabelled ? "Withdraw" : "Bring back", () => isBusy() || saveLabel([entry], "")),
  );
}

function startOver() {
  count = PAGE_SIZE;
  update();
}

$("find").oninput = $("filter").onchange = startOver;
$("older").onclick = () => {
  count += PAGE_SIZE;
  update();
};
$("bring-back").onclick = () => step("bring_back");
