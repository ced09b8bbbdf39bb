// Making elements. Text only ever becomes a text node or an attribute, never markup.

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

/** Children may be nested arrays, and `condition && child` may leave one out. */
const present = (children) => [children].flat(Infinity).filter((child) => child || child === 0);

/** A function that says whether its arguments differ from those of its last call. */
export function changeDetector() {
  let last;
  return (...values) => {
    const before = last;
    last = JSON.stringify(values);
    return last !== before;
  };
}

/** An element whose `show(...values)` redraws it only if they changed, keeping the focus. */
export function slot(selector, draw) {
  const element = h(selector);
  const controls = () => [...element.querySelectorAll("a, button, select")];
  const changed = changeDetector();
  element.show = (...values) => {
    if (!changed(...values)) return;
    const focused = controls().indexOf(document.activeElement);
    element.replaceChildren(...present(draw(...values)));
    controls()[focused]?.focus({ preventScroll: true });
  };
  return element;
}

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

export const dot = (colour) => h("span.dot", { style: { "--colour": colour } });

/** The address of a view: linkTo("review", "garden", "trash"). */
export const linkTo = (...parts) => `#${parts.filter(Boolean).map(encodeURIComponent).join("/")}`;
