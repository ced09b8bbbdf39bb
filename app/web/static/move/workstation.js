// One recogniser's examples and model, to and from another machine.

import { call, path, upload } from "../shared/api.js";
import { cameraField, cameraNames, throughCamera } from "../shared/cameras.js";
import { downloadLink, fileButton } from "../shared/controls.js";
import { askForName } from "../shared/dialog.js";
import { card, h, linkTo, slot } from "../shared/dom.js";
import { count, sum } from "../shared/format.js";
import { toast } from "../shared/toast.js";
import { inPlainWords } from "../shared/wording.js";

const COMMAND = "nirscene train dataset --config settings.yaml -o model.nirscene";

export function exportCard() {
  const downloads = slot(".row", (id, examples, hasModel) => [
    examples > 0
      ? downloadLink(
          `Download ${count(examples, "example")}`,
          path`recognisers/${id}/dataset.zip`,
          ".primary",
        )
      : h("small", "There are no examples yet."),
    hasModel && downloadLink("Download the live model", path`recognisers/${id}/model`),
  ]);
  const element = card(
    "To a workstation",
    h("p", "The zip holds the examples and this recogniser’s settings. Unpack it and run:"),
    h("code.block", COMMAND),
    downloads,
  );
  element.show = (_, { id, teaching, model } = {}) => {
    element.hidden = !teaching;
    if (teaching) downloads.show(id, sum(Object.values(teaching.examples)), Boolean(model));
  };
  return element;
}

function drawImported({ name, added, refused, duplicates }) {
  const lines = [...refused, ...duplicates].map((text) => h("li", h("span", inPlainWords(text))));
  const link = h("a", { href: linkTo("teach", name) }, "Train it");
  return [
    h("p", `Added ${count(added, "example")} to “${name}”. `, added > 0 && link),
    lines.length > 0 && [h("small", `${lines.length} not added:`), h("ul.lines.refusal", lines)],
  ];
}

export function importCard() {
  const imported = slot(".stack", (result) => result && drawImported(result));
  let chosen, camera; // of a recogniser that an upload creates
  const choose = (picked) => (chosen = camera = picked);
  const menu = slot(".stack", (names, shown) =>
    cameraField(names, shown, choose, "For a new recogniser."),
  );

  async function addRecogniser(files) {
    imported.show(null);
    const added = await upload(path`models?camera=${camera}`, "file", files);
    location.hash = linkTo("watch", added.name);
  }
  const models = slot(".row", (id, name) => {
    async function replaceModel(files) {
      imported.show(null);
      await upload(path`recognisers/${id}/model`, "file", files);
      toast(`The uploaded model is live in “${name}”. The one before is kept.`);
    }
    return [
      id && fileButton("Upload as this recogniser’s model", {}, replaceModel),
      fileButton("Upload as a new recogniser", {}, addRecogniser),
    ];
  });
  function addExamples([zip]) {
    imported.show(null);
    const send = async (name, follow) =>
      imported.show(await call("POST", path`datasets?name=${name}&camera=${camera}`, zip, follow));
    askForName("Add the examples to the recogniser", "Upload", send, {
      value: zip.name.replace(/( \(\d+\))?\.zip$/i, ""),
      hint: "If there is none of that name, it is created.",
    });
  }
  const element = card(
    "From a workstation",
    menu,
    h("p", "A .nirscene model is checked, then goes live without a restart."),
    models,
    h("p", "A zip of examples, as downloaded from this page, can be uploaded again."),
    h(".row", fileButton("Upload examples", { accept: ".zip" }, addExamples)),
    imported,
  );
  element.show = (status, { id, name, teaching } = {}) => {
    ({ camera } = throughCamera(status, chosen ?? status.camera, true));
    menu.show(cameraNames(status), camera);
    models.show(teaching && id, name);
  };
  return element;
}
