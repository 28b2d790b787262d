// How an answer, and the state after it, are shown.
import { element, row } from "./elements.js";

const percent = (probability) => `${Math.round(100 * probability)}%`;

export function languageName(code) {
  try {
    return new Intl.DisplayNames(["en"], { type: "language" }).of(code);
  } catch {
    return code;
  }
}

function marked({ text, concepts, language }) {
  // Offsets count code points, which a string's own indices do not.
  const characters = [...text];
  const open = [{ node: element("p", { className: "said", dir: "auto", lang: language ?? "" }), end: characters.length }];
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

function labels({ text, language, languages, out_of_scope, frame, intent, intent_confidence }, wasChosen) {
  if (!text.trim()) return ["not understood", "nothing was said"];
  const spoken = !language ? "in none of the loaded languages"
    : wasChosen ? `${languageName(language)}, as chosen`
    : `${languageName(language)} ${percent(languages[language])}`;
  if (out_of_scope) return ["not understood", spoken];
  if (!frame.intent) return [spoken];
  return [spoken, `${frame.intent} ${frame.intent === intent ? percent(intent_confidence) : "(kept)"}`];
}

function cleared(before, after) {
  return Object.keys(before?.slots ?? {}).filter((slot) => !(slot in after.slots));
}

// `before` is the state that went with the turn.
export function answerParts(answer, before, wasChosen) {
  const rows = answer.concepts.map(({ name, text, value, confidence }) =>
    row(name, text, value ?? "no value", confidence === null ? "no estimate" : percent(confidence)));
  const gone = cleared(before, answer.state);
  const note = (text) => element("p", { className: "note" }, text);
  return [
    element("div", { className: "row" },
      ...labels(answer, wasChosen).map((label) => element("span", { className: "label" }, label))),
    marked(answer),
    answer.out_of_scope ? note("The state takes nothing from this turn.") : element("code", { className: "formal" }, answer.formal),
    ...(gone.length ? [note(`Cleared from the state: ${gone.join(", ")}.`)] : []),
    element("table", { className: "concepts" }, ...rows),
    element("details", {}, element("summary", {}, "JSON"), element("pre", {}, JSON.stringify(answer, null, 2))),
  ];
}

function plain(value) {
  if (Array.isArray(value)) return value.map(plain).join("; ");
  if (typeof value !== "object") return value;
  return Object.entries(value).map(([name, part]) => `${name}: ${plain(part)}`).join(", ");
}

export function stateRows(before, after) {
  const kept = Object.entries(after.slots).map(([slot, value]) => {
    const changed = JSON.stringify(value) !== JSON.stringify(before?.slots[slot]);
    return Object.assign(row(slot, plain(value)), { className: changed ? "changed" : "" });
  });
  const gone = cleared(before, after).map((slot) =>
    Object.assign(row(slot, "cleared"), { className: "cleared" }));
  return [...(after.intent ? [row("intent", after.intent)] : []), ...kept, ...gone];
}
