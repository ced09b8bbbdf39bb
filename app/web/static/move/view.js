// Taking things out and bringing them in: examples, models, backups and deleted recognisers.

import { h } from "../shared/dom.js";
import { backupCard } from "./backup.js";
import { deletedCard } from "./deleted.js";
import { exportCard, importCard } from "./workstation.js";

export function moveView() {
  const [downloads, uploads, deleted] = [exportCard(), importCard(), deletedCard()];
  const element = h(".stack.narrow", downloads, uploads, backupCard(), deleted);
  function update(status, recogniser) {
    for (const part of [downloads, uploads, deleted]) part.show(status, recogniser);
  }
  return { element, update };
}
