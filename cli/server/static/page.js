// The dialogue lives here, in the browser: the service keeps nothing between turns.
import { answerParts, languageName, stateRows } from "./answers.js";
import { element } from "./elements.js";
import { cancelAll, take } from "./requests.js";

const $ = (id) => document.getElementById(id);
const LOOK_FOR_MODELS_MS = 5000;
let state = null;
let version = null;

// `send` gets the fields of a request, all but its text. They are those of the moment at which the
// turn was made, but for the state, which follows from the turns before it.
export function addTurn(said, send, slowly = "The service is slow to answer…") {
  const now = new Date(Date.now() - 60000 * new Date().getTimezoneOffset());
  const known = {
    language: $("language").value || null,
    asked: $("asked").value || null,
    reference_time: now.toISOString().slice(0, 19),
  };
  const show = (card, answer) => {
    if (card.contains(document.activeElement)) $("text").focus();
    card.className = answer.out_of_scope ? "card answered refused" : "card answered";
    card.replaceChildren(...answerParts(answer, state, known.language !== null));
    $("state").replaceChildren(...stateRows(state, answer.state));
    state = answer.state;
    describe();
  };
  const card = element("li");
  $("asked").value = "";
  $("turns").prepend(card);
  $("turns").scrollTop = 0;
  card.scrollIntoView({ block: "nearest" });
  return take({ card, said, slowly, show, request: (...rest) => send({ ...known, state }, ...rest) });
}

function say(text) {
  const headers = { "Content-Type": "application/json" };
  addTurn(text, (known, signal) =>
    fetch("parse", { method: "POST", headers, signal, body: JSON.stringify({ text, ...known }) }));
}

function offer(select, values, nameOf) {
  const chosen = select.value;
  select.replaceChildren(select.options[0], ...values.map((value) => new Option(nameOf(value), value)));
  select.value = values.includes(chosen) ? chosen : "";
}

async function describe() {
  const about = await fetch("about").then((response) => response.json()).catch(() => null);
  if (!about?.version || about.version === version) return;
  $("notice").textContent = version ? "The service has taken up a new model." : "";
  version = about.version;
  $("languages").textContent = about.languages.map(languageName).join(" · ");
  offer($("language"), about.languages, languageName);
  offer($("asked"), about.slots, String);
  $("examples").hidden = !about.examples.length;
  $("example-turns").replaceChildren(...about.examples.map((text) =>
    element("button", { type: "button", dir: "auto", onclick: () => say(text) }, text)));
}

$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  say($("text").value);
  $("text").value = "";
});

$("reset").addEventListener("click", () => {
  cancelAll();
  state = null;
  for (const id of ["state", "turns", "notice"]) $(id).replaceChildren();
  $("text").focus();
});

setInterval(() => document.hidden || describe(), LOOK_FOR_MODELS_MS);
describe();
