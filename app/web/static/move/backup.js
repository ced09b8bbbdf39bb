// Everything at once, for a new card.

import { call, path } from "../shared/api.js";
import { checkbox, downloadLink, fileButton, tick } from "../shared/controls.js";
import { askFirst } from "../shared/dialog.js";
import { card, h, slot } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { toast } from "../shared/toast.js";
import { inPlainWords } from "../shared/wording.js";

function drawRestored({ recognisers, kept_in, notes }) {
  const names = recognisers.map((name) => `“${name}”`).join(", ");
  return [
    h("p", `Restored ${count(recognisers.length, "recogniser")}${names && `: ${names}`}.`),
    kept_in && h("p", "What it replaced is kept on the camera, in ", h("code", kept_in), "."),
    notes.map((note) => h("p.notice", inPlainWords(note))),
  ];
}

// It outlasts the view, since its notes send the person to Set up.
const restored = slot(".stack", (result) => result && drawRestored(result));

function restore([zip]) {
  restored.show(null);
  askFirst(
    `Restore from ${zip.name}?`,
    "It replaces the settings, and any recogniser of the same name. What it replaces is kept.",
    "Restore",
    async (follow) => {
      restored.show(await call("POST", path`restore`, zip, follow));
      if (restored.isConnected) restored.scrollIntoView({ block: "center" });
      else toast("The backup is restored. The Move page says more.");
    },
  );
}

export function backupCard() {
  const download = downloadLink("Download a backup", path`backup.zip`);
  const secrets = checkbox({
    onchange: () => (download.href = path`backup.zip?secrets=${secrets.checked}`),
  });
  return card(
    "Backup",
    h("p", "One zip holds every recogniser with its examples, the journal and the settings."),
    tick("Include the passwords and the token", secrets),
    h(".row", download, fileButton("Restore a backup", { accept: ".zip" }, restore)),
    restored,
  );
}
