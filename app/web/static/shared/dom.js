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

/** Put the keyboard at the start of a part that is no control itself. */
export const focusOn = (part) =>
  Object.assign(part, { tabIndex: -1 }).focus({ preventScroll: true });

/** Run `change`, which redraws `element`. The keyboard's focus stays on the same control, or near. */
export function keepingFocus(element, change) {
  const controls = () => [...element.querySelectorAll("a, button, input, select, summary")];
  const [focused, before] = [document.activeElement, controls()];
  change();
  if (!before.includes(focused) || document.activeElement !== document.body) return;
  const after = controls();
  const nameOf = (control) => control.ariaLabel ?? control.textContent;
  const inItsPlace = after.length === before.length ? [after[before.indexOf(focused)]] : [];
  const same = [...inItsPlace, ...after].find((control) => nameOf(control) === nameOf(focused));
  const heir = same ?? inItsPlace[0];
  if (heir && !heir.disabled) heir.focus({ preventScroll: true });
  else focusOn(element);
}

/** An element whose `show(...values)` draws it again only if they changed. `redraw()` always does. */
export function slot(selector, draw) {
  const element = h(selector);
  const changed = changeDetector();
  element.show = (...values) => {
    element.redraw = () =>
      keepingFocus(element, () => element.replaceChildren(...present(draw(...values))));
    if (changed(...values)) element.redraw();
  };
  return element;
}

/**
 * An element with a child for each key, made once by `make(key)`, so that nothing changes under a
 * finger. `show(keys)` returns the children by their keys.
 */
export function keyedList(selector, make) {
  const element = h(selector);
  let children = new Map();
  element.show = (keys) => {
    keepingFocus(element, () => {
      const before = children;
      children = new Map(keys.map((key) => [key, before.get(key) ?? make(key)]));
      for (const [key, child] of before) if (!children.has(key)) child.remove();
      [...children.values()].forEach((child, index) => {
        const there = element.children[index] ?? null;
        if (child !== there) element.insertBefore(child, there);
      });
    });
    return children;
  };
  return element;
}

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

export const dot = (colour) => h("span.dot", { style: { "--colour": colour } });

/** The address of a view: linkTo("review", "garden", "trash"). */
export const linkTo = (...parts) => `#${parts.filter(Boolean).map(encodeURIComponent).join("/")}`;
