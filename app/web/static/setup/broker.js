// The MQTT broker's settings, and how the connection to it stands.

import { call, path } from "../shared/api.js";
import { mqttColour } from "../shared/colours.js";
import { button, checkbox, field, form, tick } from "../shared/controls.js";
import { card, dot, h, slot } from "../shared/dom.js";
import { loader } from "../shared/loading.js";
import { inPlainWords, NAMES } from "../shared/wording.js";

const WORDS = { off: "Off", connecting: "Connecting…" }; // the other states bring a message

function drawConnection({ state, message, name_taken }) {
  const takeOver = () => call("POST", path`mqtt/take-over`);
  const text = h("span.grow", inPlainWords(message || WORDS[state] || state));
  return [
    h("ul.lines.live", h("li", dot(mqttColour(state)), text)),
    name_taken && h(".row", button("This replaces that installation", takeOver)),
  ];
}

const text = (placeholder, more) =>
  h("input", { placeholder, autocapitalize: "none", spellcheck: false, ...more });

export function brokerCard() {
  const inputs = {
    host: text("homeassistant.local", { required: true }),
    port: text("1883", { type: "number", min: 1, max: 65535 }),
    username: text("", { autocomplete: "off" }),
    password: text("", { type: "password", autocomplete: "new-password" }),
    ca_certificate: h("textarea", {
      rows: 3,
      placeholder: "-----BEGIN CERTIFICATE-----",
      spellcheck: false,
    }),
    device: text("this machine’s name"),
    topic_prefix: text("nirscene"),
    discovery_prefix: text("homeassistant"),
  };
  const tls = checkbox({ onchange: arrange });
  const sendPictures = checkbox();
  const fieldFor = (key, hint) => field(NAMES[key], inputs[key], hint);
  const certificate = fieldFor("ca_certificate", "Only if your own authority signed the broker’s.");
  let edited = false;

  function arrange() {
    inputs.ca_certificate.disabled = certificate.hidden = !tls.checked;
    inputs.port.placeholder = tls.checked ? 8883 : 1883;
  }
  function show({ broker, has_password }) {
    if (edited) return; // a reload after a lost connection must not wipe what was typed
    for (const [key, input] of Object.entries(inputs)) input.value = broker?.[key] ?? "";
    inputs.password.placeholder = has_password ? "saved" : "";
    tls.checked = broker?.tls;
    sendPictures.checked = broker?.send_pictures;
    arrange();
    settings.hidden = false;
  }
  async function change(method, body) {
    await call(method, path`mqtt`, body);
    edited = false;
    show(await call("GET", path`mqtt`));
  }
  function connect() {
    const given = Object.entries(inputs).filter(([, input]) => input.value && !input.disabled);
    return change("PUT", {
      ...Object.fromEntries(given.map(([key, input]) => [key, input.value])),
      tls: tls.checked,
      send_pictures: sendPictures.checked,
    });
  }

  const topics = h(
    ".stack",
    fieldFor("device"),
    h(".pair", fieldFor("topic_prefix"), fieldFor("discovery_prefix")),
  );
  const fields = [
    h(".pair.uneven", fieldFor("host"), fieldFor("port")),
    h(".pair", fieldFor("username"), fieldFor("password")),
    tick(NAMES.tls, tls),
    certificate,
    tick("Send the picture of each change to Home Assistant", sendPictures),
    h("details", h("summary", "Topics"), topics),
  ];
  const turnOff = button("Turn off", () => change("DELETE"));
  const settings = form(".stack", connect, "Connect", fields, turnOff);
  Object.assign(settings, { hidden: true, oninput: () => (edited = true) });

  const loading = loader(show);
  const connection = Object.assign(slot(".stack", drawConnection), { ariaLive: "polite" });
  const element = card(
    "MQTT and Home Assistant",
    h("p", "Each recogniser appears in Home Assistant as a sensor. No picture is sent unasked."),
    loading,
    settings,
    connection,
  );
  element.show = (mqtt) => {
    loading.load(path`mqtt`);
    connection.show(mqtt);
    turnOff.hidden = ["off", "uncleared"].includes(mqtt.state);
  };
  return element;
}
