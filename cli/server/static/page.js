// The dialogue lives here, in the browser: the service keeps nothing between turns.
import { element, row } from "./elements.js";

const $ = (id) => document.getElementById(id);
const percent = (probability) => `${Math.round(100 * probability)}%`;
let state = null;
let queue = Promise.resolve();

function languageName(code) {
  try {
    return new Intl.DisplayNames(["en"], { type: "language" }).of(code);
  } catch {
    return code;
  }
}

// What goes with every turn: the fields of a request, all but its text.
export function circumstances() {
  const now = new Date(Date.now() - 60000 * new Date().getTimezoneOffset());
  return {
    state,
    language: $("language").value || null,
    asked: $("asked").value || null,
    reference_time: now.toISOString().slice(0, 19),
  };
}

// `ask` makes the request once the turns before it are answered, so that it sees their state.
export function take(ask) {
  queue = queue.then(async () => {
    try {
      const response = await ask();
      const answer = await response.json();
      $("problem").textContent = response.ok ? "" : answer.detail;
      if (response.ok) show(answer);
      return response.ok;
    } catch {
      $("problem").textContent = "The service did not answer. Is it still running?";
      return false;
    }
  });
  return queue;
}

function say(text) {
  const headers = { "Content-Type": "application/json" };
  return take(() => fetch("parse", { method: "POST", headers, body: JSON.stringify({ text, ...circumstances() }) }));
}

function marked({ text, concepts, language }) {
  // Offsets count code points, which a string's own indices do not.
  const characters = [...text];
  const open = [{ node: element("p", { className: "said", dir: "auto", lang: language }), end: characters.length }];
  let position = 0;
  const writeTo = (end) => {
    open.at(-1).node.append(characters.slice(position, end).join(""));
    position = end;
  };
  const close = () => {
    writeTo(open.at(-1).end);
    return open.pop().node;
  };
  for (const { name, start, end } of concepts) {
    while (open.length > 1 && open.at(-1).end <= start) close();
    writeTo(start);
    const node = element("mark");
    node.dataset.name = name;
    node.style.setProperty("--hue", [...name].reduce((hue, c) => (31 * hue + c.codePointAt(0)) % 360, 0));
    open.at(-1).node.append(node);
    open.push({ node, end });
  }
  while (open.length > 1) close();
  return close();
}

function show(answer) {
  const { language, languages, frame, intent, intent_confidence, concepts } = answer;
  const labels = language ? [`${languageName(language)} ${percent(languages[language])}`] : [];
  if (answer.out_of_scope) labels.push("not understood");
  if (frame.intent) labels.push(`${frame.intent} ${frame.intent === intent ? percent(intent_confidence) : "(kept)"}`);
  const rows = concepts.map(({ name, text, value, confidence }) =>
    row(name, text, value ?? "no value", confidence === null ? "as asked" : percent(confidence)));
  $("turns").prepend(element("li", { className: "card" },
    element("div", { className: "row" }, ...labels.map((label) => element("span", { className: "label" }, label))),
    marked(answer),
    element("code", { className: "formal" }, answer.formal),
    element("table", { className: "concepts" }, ...rows),
    element("details", {}, element("summary", {}, "JSON"), element("pre", {}, JSON.stringify(answer, null, 2)))));
  showState(answer.state);
}

function plain(value) {
  if (Array.isArray(value)) return value.map(plain).join("; ");
  if (typeof value !== "object") return value;
  return Object.entries(value).map(([name, part]) => `${name}: ${plain(part)}`).join(", ");
}

function showState(next) {
  const rows = Object.entries(next?.slots ?? {}).map(([slot, value]) => {
    const changed = JSON.stringify(value) !== JSON.stringify(state?.slots[slot]);
    return Object.assign(row(slot, plain(value)), { className: changed ? "changed" : "" });
  });
  $("state").replaceChildren(...(next?.intent ? [row("intent", next.intent)] : []), ...rows);
  $("asked").value = "";
  state = next;
}

$("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = $("text").value;
  $("text").value = "";
  if (!(await say(text))) $("text").value ||= text;
});

$("reset").addEventListener("click", async () => {
  await queue;
  showState(null);
  $("turns").replaceChildren();
  $("text").focus();
});

const about = await (await fetch("about")).json();
$("languages").textContent = about.languages.map(languageName).join(" · ");
$("language").append(...about.languages.map((code) => new Option(languageName(code), code)));
$("asked").append(...about.slots.map((slot) => new Option(slot, slot)));
$("examples").append(...about.examples.map((text) =>
  element("button", { type: "button", dir: "auto", onclick: () => say(text) }, text)));
