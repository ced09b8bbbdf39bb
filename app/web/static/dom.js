// Building blocks. Text only ever becomes a text node or an attribute, never markup.

/** h("a.button.primary", {href, onclick}, "text", child): the properties are optional. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(properties)) {
    if (key === "style")
      for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (key.includes("-") || key === "role") element.setAttribute(key, value);
    else element[key] = value;
  }
  element.append(...present(rest));
  return element;
}

const present = (children) => [children].flat(Infinity).filter((child) => child || child === 0);

/** An element whose `show(...values)` redraws it only if they changed, keeping the focus. */
export function slot(selector, draw) {
  const element = h(selector);
  const controls = () => [...element.querySelectorAll("a, button, select")];
  let drawn;
  element.show = (...values) => {
    if (drawn === (drawn = JSON.stringify(values))) return;
    const focused = controls().indexOf(document.activeElement);
    element.replaceChildren(...present(draw(...values)));
    controls()[focused]?.focus({ preventScroll: true });
  };
  return element;
}

let toastTimer;

export function toast(message, { undo, failed } = {}) {
  const holder = document.getElementById("toast");
  const close = () => holder.replaceChildren();
  holder.replaceChildren(
    h(
      failed ? ".toast.failed" : ".toast",
      h("span", message),
      undo &&
        button("Undo", async () => {
          await undo();
          close();
        }),
      h("button", { onclick: close, "aria-label": "Close" }, "×"),
    ),
  );
  clearTimeout(toastTimer);
  if (!undo) toastTimer = setTimeout(close, failed ? 20000 : 4000);
}

export const complain = (error) => toast(error.message, { failed: true });

/** Run `action` once at a time, with `element` shown busy and a failure put in words. */
export async function attempt(element, action, report = complain) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    report(error);
  } finally {
    element.ariaBusy = "false";
  }
}

export function button(text, action, kind = "", properties = {}) {
  const element = h(`button${kind}`, { type: "button", ...properties }, text);
  element.onclick = () => attempt(element, action);
  return element;
}

/** A button that asks for files and passes them to `action`. */
export function fileButton(text, input, action, properties = {}) {
  const chooser = h("input", { type: "file", hidden: true, ...input });
  const element = h(
    "button",
    { type: "button", onclick: () => chooser.click(), ...properties },
    text,
  );
  chooser.onchange = () => {
    const files = [...chooser.files];
    chooser.value = ""; // or the same file could not be chosen twice
    if (files.length) attempt(element, () => action(files));
  };
  return [element, chooser];
}

/** A form that shows a refusal beside its first button, and keeps what was typed. */
export function form(selector, action, submitText, fields, ...otherButtons) {
  const submit = h("button.primary", submitText);
  const refusal = h("p.refusal", { role: "alert" });
  const element = h(`form${selector}`, fields, h(".row", submit, otherButtons), refusal);
  element.onsubmit = (event) => {
    event.preventDefault();
    refusal.textContent = "";
    attempt(submit, action, (error) => {
      refusal.textContent = error.message;
    });
  };
  return element;
}

export const field = (text, control, hint) =>
  h(".field", h("label", h("span", text), control), hint && h("small", hint));

export const tick = (text, control) => h("label.tick", control, text);

export const select = (options, properties = {}) => {
  const element = h(
    "select",
    options.map(([value, text]) => h("option", { value }, text)),
  );
  return Object.assign(element, properties);
};

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

export function showDialog(...children) {
  const dialog = h("dialog", children);
  dialog.onclose = () => dialog.remove();
  dialog.onclick = (event) => {
    if (event.target === dialog) dialog.close();
  };
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const linkTo = (...parts) => `#${parts.filter(Boolean).map(encodeURIComponent).join("/")}`;

export const percent = (share) => `${Math.round(100 * share)}%`;

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? { second: "2-digit" } : { month: "short", day: "numeric" };
  return date.toLocaleString([], { hour: "numeric", minute: "2-digit", ...day });
}

/** One colour for each class, the same on every page; grey for the other states. */
export function colourOf(state, classes) {
  const index = classes.indexOf(state);
  return index < 0 ? "var(--neutral)" : `hsl(${(168 + index * 137.5) % 360} 58% 48%)`;
}

export const dot = (colour) => h("span.dot", { style: { "--colour": colour } });
