// Keeps a form's controls in step with saved settings that may change behind it.

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const valueAt = (settings, key) => key.split(".").reduce((part, step) => part[step], settings);

/**
 * `bindings` maps a dotted key to {read(), write(value)}; `read` gives undefined for a control
 * that does not apply. Only what the person has edited is ever sent, or kept over a reload.
 */
export function trackEdits(bindings) {
  let saved = null;
  const isEdited = (key) => {
    const value = bindings[key].read();
    return saved !== null && value !== undefined && !same(value, valueAt(saved, key));
  };
  const editedKeys = () => Object.keys(bindings).filter(isEdited);
  return {
    /** Show newly loaded settings, in every control but the edited ones. */
    show(settings, { dropEdits } = {}) {
      const kept = dropEdits ? [] : editedKeys();
      saved = settings;
      for (const [key, { write }] of Object.entries(bindings))
        if (!kept.includes(key)) write(valueAt(settings, key));
    },
    /** The edits, nested as the settings are; undefined if there are none. */
    edits() {
      const changes = {};
      for (const key of editedKeys()) {
        const [section, inner] = key.split(".");
        const value = bindings[key].read();
        changes[section] = inner ? { ...changes[section], [inner]: value } : value;
      }
      return Object.keys(changes).length ? changes : undefined;
    },
  };
}

/** The binding of one <input> or <select>. `parse` turns its text into the setting's value. */
export function bind(control, parse = String) {
  const isTick = control.type === "checkbox";
  return {
    read() {
      if (control.disabled) return undefined;
      if (isTick) return control.checked;
      return control.value === "" ? null : parse(control.value);
    },
    write(value) {
      if (isTick) control.checked = value;
      else control.value = value ?? "";
    },
  };
}

/** The binding of a list of numbers, one in each of `inputs` that applies. */
export const bindList = (inputs) => ({
  read: () => inputs.filter((input) => !input.disabled).map((input) => input.valueAsNumber),
  write: (values) => inputs.forEach((input, index) => (input.value = values[index] ?? "")),
});

/** Hide `part` unless it `applies`. Its controls are disabled too, so the form skips them. */
export function showIf(applies, part) {
  part.hidden = !applies;
  for (const control of part.querySelectorAll("input, select")) control.disabled = !applies;
}
