// Taking things out and bringing them in: examples, models, backups and deleted recognisers.

import { h } from "../shared/dom.js";
import { backupCard } from "./backup.js";
import { deletedCard } from "./deleted.js";
import { exportCard, importCard } from "./workstation.js";

export function moveView({ name, teaching }) {
  const downloads = teaching && exportCard(name);
  const uploads = importCard(teaching && name);
  const deleted = deletedCard();
  const element = h(".stack.narrow", downloads, uploads, backupCard(), deleted);
  function update(status, recogniser) {
    if (downloads && recogniser.teaching) downloads.show(recogniser);
    uploads.show(status);
    deleted.show(status);
  }
  return { element, update };
}
