// Calls to the server, and the labels that it has not confirmed yet.

export class Refusal extends Error {}

export async function call(name, body = {}) {
  let response;
  try {
    const signal = AbortSignal.timeout(15000);
    response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(body), signal });
  } catch {
    throw new Error("The server has gone. Run the same command again, and this page carries on.");
  }
  const answer = await response.json().catch(() => ({ error: "The server does not know this page." }));
  if (response.ok) return answer;
  throw response.status === 409 || response.status === 400 ? new Refusal(answer.error) : new Error(answer.error);
}

// Changes are sent in order. They outlast a reload, and are sent again until they are taken.
export class Outbox {
  #key = `outbox ${location.pathname}`;
  #waiting = JSON.parse(sessionStorage.getItem(this.#key) ?? "[]");
  #sending = false;

  constructor(onChange, onRefusal) {
    Object.assign(this, { onChange, onRefusal, trouble: "" });
    addEventListener("beforeunload", (event) => this.size && event.preventDefault());
  }

  get size() {
    return this.#waiting.length;
  }

  get rows() {
    return this.#waiting.flat().map((change) => change.row);
  }

  add(changes) {
    this.#waiting.push(changes);
    this.#keep();
    this.send();
  }

  async send() {
    if (this.#sending) return;
    this.#sending = true;
    while (this.size) {
      try {
        await call("label", { changes: this.#waiting[0] });
      } catch (error) {
        if (!(error instanceof Refusal)) {
          this.trouble = error.message;
          this.onChange();
          await new Promise((resolve) => setTimeout(resolve, 1000));
          continue;
        }
        this.onRefusal(error.message, this.#waiting[0]);
      }
      this.trouble = "";
      this.#waiting.shift();
      this.#keep();
    }
    this.#sending = false;
  }

  #keep() {
    sessionStorage.setItem(this.#key, JSON.stringify(this.#waiting));
    this.onChange();
  }
}
