// One recogniser's examples and model, to and from another machine.

import { call, path, upload } from "../shared/api.js";
import { cameraField, throughCamera } from "../shared/cameras.js";
import { field, fileButton, nameInput } from "../shared/controls.js";
import { showForm } from "../shared/dialog.js";
import { card, h, linkTo, slot } from "../shared/dom.js";
import { count, sum } from "../shared/format.js";
import { toast } from "../shared/toast.js";
import { inPlainWords } from "../shared/wording.js";

const COMMAND = "nirscene train dataset --config settings.yaml -o model.nirscene";

export function exportCard(name) {
  const dataset = { href: path`recognisers/${name}/dataset.zip` };
  const downloads = slot(".row", (examples, hasModel) => [
    examples > 0
      ? h("a.button.primary", dataset, `Download ${count(examples, "example")}`)
      : h("small", "There are no examples yet."),
    hasModel && h("a.button", { href: path`recognisers/${name}/model` }, "Download the live model"),
  ]);
  const element = card(
    "To a workstation",
    h("p", "The zip holds the examples and this recogniser’s settings. Unpack it and run:"),
    h("code.block", COMMAND),
    downloads,
  );
  element.show = ({ teaching, model }) =>
    downloads.show(sum(Object.values(teaching.examples)), Boolean(model));
  return element;
}

function drawImported({ name, added, refused, duplicates }) {
  const lines = [...refused, ...duplicates].map((text) => h("li", h("span", inPlainWords(text))));
  const link = h("a", { href: linkTo("teach", name) }, "Train it");
  return [
    h("p", `Added ${count(added, "example")} to “${name}”. `, link),
    lines.length > 0 && [h("small", `${lines.length} not added:`), h("ul.lines.refusal", lines)],
  ];
}

/** `name` is the recogniser that can take a model, if there is one. */
export function importCard(name) {
  const imported = slot(".stack", drawImported);
  let chosen, camera; // of a recogniser that an upload creates
  const menu = cameraField((picked) => (chosen = camera = picked), "For a new recogniser.");
  async function addRecogniser(files) {
    const added = await upload(path`models?camera=${camera}`, "file", files);
    location.hash = linkTo("watch", added.name);
  }
  async function replaceModel(files) {
    await upload(path`recognisers/${name}/model`, "file", files);
    toast(`The uploaded model is live in “${name}”. The one before is kept.`);
  }
  function addExamples([zip]) {
    const input = nameInput({ value: zip.name.replace(/( \(\d+\))?\.zip$/i, "") });
    async function send() {
      imported.show(await call("POST", path`datasets?name=${input.value}&camera=${camera}`, zip));
    }
    const hint = "If there is none of that name, it is created.";
    showForm(send, "Upload", field("Add the examples to the recogniser", input, hint));
  }
  const element = card(
    "From a workstation",
    menu,
    h("p", "A .nirscene model is checked, then goes live without a restart."),
    h(
      ".row",
      name && fileButton("Upload as this recogniser’s model", {}, replaceModel),
      fileButton("Upload as a new recogniser", {}, addRecogniser),
    ),
    h("p", "A zip of examples, as downloaded from this page, can be uploaded again."),
    h(".row", fileButton("Upload examples", { accept: ".zip" }, addExamples)),
    imported,
  );
  element.show = (status) => {
    ({ camera } = throughCamera(status, chosen ?? status.camera, true));
    menu.show({ ...status, camera });
  };
  return element;
}
