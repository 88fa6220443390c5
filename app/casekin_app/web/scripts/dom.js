// Building elements. Strings only ever become text, so nothing that a user wrote is read as HTML.

/** `h("button.primary", { onclick }, "Save")`. Absent and false values and children are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function button(content, onclick, { kind, ...attributes } = {}) {
  return h(kind ? `button.${kind}` : "button", { type: "button", onclick, ...attributes }, content);
}

export function field(name, control, hint) {
  return h("label.field", {}, h("span", {}, name), control, hint && h("small", {}, hint));
}

export function checkbox(text, attributes, hint) {
  const box = h("input", { type: "checkbox", ...attributes });
  return h("label.check", {}, box, h("span", {}, text, hint && h("small", {}, hint)));
}

/** Each choice is a value, or a pair of a value and its text. */
export function select(choices, chosen, attributes = {}) {
  const options = choices.map((choice) => {
    const [value, text] = Array.isArray(choice) ? choice : [choice, choice];
    return h("option", { value, selected: value === chosen }, text);
  });
  return h("select", attributes, options);
}

/** A form that stays on the page, and hands `submit` its `FormData`. */
export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(new FormData(event.target));
  };
  return h(selector, { onsubmit }, children);
}

/** Each entry is a pair of a name and its value. */
export function definitions(entries) {
  const entry = ([name, value]) => [h("dt", {}, name), h("dd", {}, `${value}`)];
  return h("dl", {}, entries.map(entry));
}

/** The first cell of each row heads it. */
export function table(selector, headings, rows) {
  const head = headings.map((heading) => h(heading ? "th" : "td", {}, heading));
  const body = rows.map(([first, ...others]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, first),
      others.map((cell) => h("td", {}, cell)),
    ),
  );
  return h(selector, {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}
