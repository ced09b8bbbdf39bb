// Everything at once, for a new card.

import { call, path } from "../shared/api.js";
import { fileButton, tick } from "../shared/controls.js";
import { askFirst } from "../shared/dialog.js";
import { card, h, slot } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { inPlainWords } from "../shared/wording.js";

function drawRestored({ recognisers, kept_in, notes }) {
  const names = recognisers.map((name) => `“${name}”`).join(", ");
  return [
    h("p", `Restored ${count(recognisers.length, "recogniser")}${names && `: ${names}`}.`),
    kept_in && h("p", "What it replaced is kept on the camera, in ", h("code", kept_in), "."),
    notes.map((note) => h("p.notice", inPlainWords(note))),
  ];
}

export function backupCard() {
  const download = h("a.button", { href: path`backup.zip` }, "Download a backup");
  const secrets = h("input", { type: "checkbox" });
  secrets.onchange = () => {
    download.href = path`backup.zip?secrets=${secrets.checked}`;
  };
  const restored = slot(".stack", drawRestored);
  const restore = ([zip]) =>
    askFirst(
      `Restore from ${zip.name}?`,
      "It replaces the settings, and any recogniser of the same name. What it replaces is kept.",
      "Restore",
      async () => restored.show(await call("POST", path`restore`, zip)),
    );
  return card(
    "Backup",
    h("p", "One zip holds every recogniser with its examples, the journal and the settings."),
    tick("Include the passwords and the token", secrets),
    h(".row", download, fileButton("Restore a backup", { accept: ".zip" }, restore)),
    restored,
  );
}
