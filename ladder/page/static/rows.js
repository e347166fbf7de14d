// Fetches the rows that are to be shown. The one on the screen is never replaced from here.

import { preload } from "./cards.js";
import { query } from "./server.js";
import { page, update } from "./store.js";

// With one more row at hand its photo is there in time, and a new label still counts soon.
const AT_HAND = 2;

let lastTopUp = Promise.resolve();
let table;

export async function refreshRows() {
  if (!page.state) return;
  if (table && table !== page.state.table) {
    // The rows have other numbers now. The one on the screen stays, since its key still finds it.
    for (const queue of Object.values(page.queues)) queue.splice(1);
  }
  table = page.state.table;
  await Promise.all([topUp(), page.view === "doubts" && refreshDoubts()]);
}

// Takes some rows out of every queue.
export function forget(rows) {
  for (const [view, queue] of Object.entries(page.queues)) {
    page.queues[view] = queue.filter((item) => !rows.includes(item.row));
  }
}

// One request at a time, or two might bring the same row.
function topUp() {
  lastTopUp = lastTopUp.then(async () => {
    const held = page.queues.label.map((item) => item.row);
    const items = held.length < AT_HAND && (await query("next", { held, count: AT_HAND - held.length }));
    if (!items) return;
    items.forEach(preload);
    page.queues.label.push(...items);
    update({ isExhausted: held.length + items.length < AT_HAND });
  });
  return lastTopUp;
}

async function refreshDoubts() {
  const doubts = await query("doubts");
  if (!doubts || page.view !== "doubts") return;
  const shown = page.queues.doubts.slice(0, 1);
  page.queues.doubts = [...shown, ...doubts.items.filter((item) => item.row !== shown[0]?.row)];
  update({ doubts });
}
