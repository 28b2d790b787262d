// Strings among the children become text, never markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function row(heading, ...cells) {
  return element("tr", {}, element("th", {}, heading), ...cells.map((cell) => element("td", {}, element("bdi", {}, cell))));
}
