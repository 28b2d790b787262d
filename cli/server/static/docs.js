import { element, row } from "./elements.js";

const [{ paths, components }, about] = await Promise.all(
  ["openapi.json", "about"].map(async (path) => (await fetch(path)).json()));

function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split("/").pop();
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  return schema.type === "array" ? `[${typeOf(schema.items)}]` : schema.type ?? "any";
}

// The least that a request needs, with a text that the model understands.
function example(schema) {
  if (schema.$ref) return example(components.schemas[typeOf(schema)]);
  if (schema.examples) return schema.examples[0];
  if (schema.items) return [example(schema.items)];
  if (schema.anyOf) return example(schema.anyOf[0]);
  return Object.fromEntries(schema.required.map((key) => [key, example(schema.properties[key])]));
}

function exampleBody(schema) {
  return JSON.stringify(example(schema), (key, value) => (key === "text" && about.sample) || value);
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// A request that can be edited, copied as a command, and sent.
function trial(method, path, content = {}) {
  const url = new URL(`.${path}`, location).href;
  const json = content["application/json"];
  const body = json
    ? element("textarea", { value: exampleBody(json.schema), ariaLabel: `Body for ${path}`, spellcheck: false })
    : element("input", { type: "file", accept: "audio/*", ariaLabel: `Recording for ${path}` });
  const type = json ? "application/json" : "application/octet-stream";
  const command = element("pre", { className: "command" });
  const reply = element("pre", { className: "reply", role: "status" });
  body.oninput = () => {
    const data = json ? `--data-raw ${quoted(body.value)}` : `--data-binary ${quoted(`@${body.files[0]?.name ?? "turn.wav"}`)}`;
    command.textContent = `curl ${quoted(url)}${method === "POST" ? ` -H 'Content-Type: ${type}' ${data}` : ""}`;
  };
  body.oninput();

  async function send() {
    reply.textContent = "Waiting…";
    const posted = { method, headers: { "Content-Type": type }, body: json ? body.value : body.files[0] };
    try {
      const response = await fetch(url, method === "POST" ? posted : {});
      const isJson = response.headers.get("Content-Type") === "application/json";
      reply.textContent = `${response.status}\n${isJson ? JSON.stringify(await response.json(), null, 2) : await response.text()}`;
    } catch {
      reply.textContent = "The service did not answer. Is it still running?";
    }
  }

  async function copy() {
    getSelection().selectAllChildren(command);
    try {
      await navigator.clipboard.writeText(command.textContent);
      reply.textContent = "Copied.";
    } catch {
      // Only a page on localhost or HTTPS has the clipboard.
      reply.textContent = "The command is selected: copy it with the keyboard.";
    }
  }

  const buttons = element("div", { className: "row" },
    element("button", { type: "button", className: "primary", onclick: send }, "Send"),
    element("button", { type: "button", onclick: copy }, "Copy"));
  return [...(method === "POST" ? [body] : []), command, buttons, reply];
}

function card(title, description, rows, ...more) {
  const parts = [element("h2", {}, title), element("p", {}, description ?? ""), element("table", {}, ...rows)];
  return element("section", { className: "card", ariaLabel: title }, ...parts, ...more);
}

const reference = document.getElementById("reference");
for (const [path, operations] of Object.entries(paths)) {
  for (const [verb, { description, parameters, requestBody, responses }] of Object.entries(operations)) {
    const rows = [["body", requestBody], ...Object.entries(responses)].flatMap(([label, message]) =>
      Object.entries(message?.content ?? {}).map(([type, { schema }]) => row(label, typeOf(schema ?? {}), type)));
    rows.unshift(...(parameters ?? []).map(({ name, schema }) => row(`?${name}`, typeOf(schema), schema.description ?? "")));
    const method = verb.toUpperCase();
    reference.append(card(`${method} ${path}`, description, rows, ...trial(method, path, requestBody?.content)));
  }
}
for (const [name, { description, properties, required }] of Object.entries(components.schemas)) {
  const rows = Object.entries(properties ?? {}).map(([key, schema]) =>
    row(required?.includes(key) ? key : `${key}?`, typeOf(schema), schema.description ?? ""));
  reference.append(card(name, description, rows));
}
