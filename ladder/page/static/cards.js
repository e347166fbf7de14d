// A row as a card, and several as a grid.

import { element } from "./dom.js";

const LONG = 60;

export function card(item, small = false) {
  const cells = item.cells.filter((cell) => !cell.is_id);
  const isProse = (cell) => cell.text !== undefined && (cell.text.length > LONG || cells.length === 1);
  const photos = cells.filter((cell) => cell.photo).map((cell) => photo(cell, item, small));
  const prose = cells.filter(isProse).flatMap((cell) => [
    ...(cells.length > 1 && !small ? [element("p", { class: "quiet" }, cell.name)] : []),
    element("p", { class: "prose", dir: "auto" }, cell.text || "(empty)"),
  ]);
  const fields = cells.filter((cell) => !cell.photo && !isProse(cell)).map((cell) =>
    element("div", {}, element("dt", {}, cell.name), element("dd", { dir: "auto" }, cell.text || "–")),
  );
  return [...photos, ...prose, ...(fields.length ? [element("dl", {}, ...fields)] : [])];
}

export function grid(items) {
  const tiles = items.map((item) => {
    const box = { type: "checkbox", checked: "", value: item.row, "aria-label": `Row ${item.row + 1}` };
    return element("label", {}, element("input", box), ...card(item, true));
  });
  return element("div", { class: "grid", role: "group", "aria-label": "Alike rows" }, ...tiles);
}

export function preload(item) {
  for (const cell of item.cells) if (cell.photo) new Image().src = cell.photo;
}

function photo(cell, item, small) {
  const error = (event) => event.target.replaceWith(element("p", { class: "empty" }, "This photo cannot be read."));
  const alt = `${cell.name} of row ${item.row + 1}`;
  return element("img", { class: "photo", src: cell.photo + (small ? "?small" : ""), alt, error });
}
