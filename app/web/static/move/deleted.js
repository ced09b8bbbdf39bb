// Whole recognisers in the trash.

import { call, path } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { askFirst } from "../shared/dialog.js";
import { card, h, linkTo, slot } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { loader } from "../shared/loading.js";

export function deletedCard() {
  function line({ id, name: knownName, days_left }) {
    const name = knownName ?? id;
    async function restore() {
      const restored = await call("POST", path`trash/${id}/restore`);
      location.hash = linkTo("teach", restored.name);
    }
    const erase = () =>
      askFirst(`Erase “${name}” for good?`, "This cannot be undone.", "Erase", async () => {
        await call("DELETE", path`trash/${id}`);
        loading.reload();
      });
    return h(
      "li",
      h("span.grow", h("b", name), " ", h("small", `${count(days_left, "day")} left`)),
      button("Restore", restore, "", { "aria-label": `Restore ${name}` }),
      button("Erase…", erase, ".quiet.danger", { "aria-label": `Erase ${name}` }),
    );
  }
  const list = slot("", (deleted) =>
    deleted.length ? h("ul.lines", deleted.map(line)) : h("small", "There are none."),
  );
  const loading = loader(list.show);
  const element = card("Deleted recognisers", loading, list);
  element.show = ({ recognisers }) =>
    loading.load(
      path`trash`,
      recognisers.map((each) => each.id),
    );
  return element;
}
