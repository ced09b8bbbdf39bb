import { call, path, upload } from "./api.js";
import { card, count, fileButton, h, linkTo, slot, toast } from "./dom.js";

const COMMAND = "nirscene train dataset --config settings.yaml -o model.nirscene";

const sendModel = (name, files) => upload(path`recognisers/${name}/model`, "file", files);

async function addRecogniser(files) {
  const { name } = await call("POST", path`recognisers`, {
    name: files[0].name.replace(/\.nirscene$/i, ""),
  });
  try {
    await sendModel(name, files);
  } catch (error) {
    await call("DELETE", path`recognisers/${name}`);
    throw error;
  }
  location.hash = linkTo("watch", name);
}

export function moveView(recogniser) {
  const name = recogniser?.teaching && recogniser.name;
  async function replaceModel(files) {
    await sendModel(name, files);
    toast(`The uploaded model is live in “${name}”. The one before is kept.`);
  }
  const downloads = slot(".row", (examples, hasModel) => [
    examples > 0
      ? h(
          "a.button.primary",
          { href: path`recognisers/${name}/dataset.zip` },
          `Download ${count(examples, "example")}`,
        )
      : h("small", "There are no examples yet."),
    hasModel && h("a.button", { href: path`recognisers/${name}/model` }, "Download the live model"),
  ]);
  const element = h(
    ".stack.narrow",
    name &&
      card(
        "To a workstation",
        h(
          "p",
          "The zip holds the examples in the ordinary dataset layout, with this recogniser’s settings. Unpack it and run:",
        ),
        h("code", COMMAND),
        downloads,
      ),
    card(
      "From a workstation",
      h("p", "Upload a .nirscene file. It is checked, then goes live without a restart."),
      h(
        ".row",
        name && fileButton("Upload as this recogniser’s model", {}, replaceModel),
        fileButton("Upload as a new recogniser", {}, addRecogniser),
      ),
    ),
  );
  function update(_, { teaching, model } = {}) {
    if (name)
      downloads.show(
        Object.values(teaching.examples).reduce((sum, size) => sum + size, 0),
        Boolean(model),
      );
  }
  return { element, update };
}
