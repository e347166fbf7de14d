// Calls to the server. A query only asks. A command changes something, and one goes at a time.

import { page, update } from "./store.js";

const PENDING = `pending ${location.pathname}`;
const GONE = "The server has gone. Run the same command again, and this page carries on.";
const [TIMEOUT_MILLISECONDS, RETRY_MILLISECONDS] = [15000, 1000];

const randomName = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// A duplicated tab copies the storage, so the name is kept there only across a reload.
const tab = sessionStorage.tab ?? randomName();
delete sessionStorage.tab;
addEventListener("pagehide", () => (sessionStorage.tab = tab));
addEventListener("pageshow", () => delete sessionStorage.tab);
addEventListener("beforeunload", (event) => isBusy() && page.outage && event.preventDefault());

let waiting = 0;
let finished = 0;
let lastCommand = Promise.resolve();

export const isBusy = () => waiting > 0;

// Gives a `value`; or a `refusal`, which stands; or an `outage`, which may pass.
async function call(name, body) {
  try {
    const response = await fetch(`api/${name}`, {
      method: "POST",
      body: JSON.stringify({ ...body, tab }),
      signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS),
    });
    if (response.status === 403) return { outage: "The server does not know this page." };
    const value = await response.json();
    if (response.ok) return { value };
    return [400, 409, 500].includes(response.status) ? { refusal: value } : { outage: value.error };
  } catch {
    return { outage: GONE };
  }
}

// Gives the answer, or nothing if there is none or a command has overtaken it.
export async function query(name, body = {}) {
  const before = finished;
  const { value, refusal, outage = "" } = await call(name, body);
  if (isBusy() || finished !== before) return undefined;
  if (refusal || outage !== page.outage) update({ outage, notice: refusal?.error ?? page.notice });
  return value;
}

export async function refreshState() {
  const state = await query("state");
  if (state) update({ state });
}

// Sends a command until the server takes or refuses it. `onDone` is given its result, and
// `onRefusal` the refusal, before the page is drawn again or takes another answer.
export function command(name, body = {}, { onDone, onRefusal } = {}) {
  const request = { request: randomName(), ...body };
  waiting += 1;
  update({ notice: "" });
  lastCommand = lastCommand.then(async () => {
    const { value, refusal } = await sendUntilAnswered(name, request);
    [waiting, finished] = [waiting - 1, finished + 1];
    if (refusal) {
      page.notice = refusal.error;
      onRefusal?.(refusal);
    } else {
      page.state = value.state;
      onDone?.(value.result);
    }
    update({ outage: "" });
  });
  return lastCommand;
}

// A command that a reload has cut short is sent again. The server does it only once.
export async function resumeCommand() {
  const pending = JSON.parse(sessionStorage.getItem(PENDING));
  if (pending) await command(pending.name, pending.request);
}

async function sendUntilAnswered(name, request) {
  sessionStorage.setItem(PENDING, JSON.stringify({ name, request }));
  for (;;) {
    const answer = await call(name, request);
    if (!answer.outage) {
      sessionStorage.removeItem(PENDING);
      return answer;
    }
    update({ outage: answer.outage });
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
}
