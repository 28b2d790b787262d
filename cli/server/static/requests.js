// Turns wait here for their answers. Each has its card from the start, so none is lost from sight.
import { element } from "./elements.js";

const PATIENCE_MS = 2000;
const unanswered = new Set();
let queue = Promise.resolve();

async function answerTo(request, signal, retitle) {
  let response;
  try {
    response = await request(signal, retitle);
    const body = await response.json();
    return response.ok ? { answer: body } : { problem: body.detail };
  } catch {
    return { problem: response ? `The service failed, with status ${response.status}.` : "The service did not answer. Is it still running?" };
  }
}

// `request` is made once the turns before it are answered, so that it sees their state.
// `slowly` says why an answer may take long, and `show` fills the card with one. The signal that
// comes back tells when the turn is cancelled.
export function take({ card, said, request, slowly, show }) {
  const waiting = new AbortController();
  const tell = (label, note, button, onclick) => {
    const hadFocus = card.contains(document.activeElement);
    const action = element("button", { type: "button", onclick }, button);
    card.className = `card ${label}`;
    card.replaceChildren(
      element("p", { className: "said", dir: "auto" }, said),
      element("div", { className: "row" }, element("p", { className: "note" }, note), action));
    if (hadFocus) action.focus();
  };
  const retitle = (words) => (card.querySelector(".said").textContent = said = words);
  const wait = (note) => tell("pending", note, "Cancel", () => waiting.abort());
  const fail = (problem) => tell("failed", problem, "Send again", () => take({ card, said, request, slowly, show }));

  wait(unanswered.size ? "Waiting for the turn before…" : "Sending…");
  unanswered.add(waiting);
  waiting.signal.onabort = () => fail("Cancelled.");
  queue = queue.then(async () => {
    if (!waiting.signal.aborted) {
      const slow = setTimeout(() => wait(slowly), PATIENCE_MS);
      const { answer, problem } = await answerTo(request, waiting.signal, retitle);
      clearTimeout(slow);
      if (answer) show(card, answer);
      else if (!waiting.signal.aborted) fail(problem);
    }
    unanswered.delete(waiting);
  });
  return waiting.signal;
}

export function cancelAll() {
  for (const waiting of unanswered) waiting.abort();
}
