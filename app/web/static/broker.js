import { call, path } from "./api.js";
import { button, card, complain, dot, field, form, h, slot, tick } from "./dom.js";

const COLOURS = { connected: "var(--good)", failed: "var(--bad)" };
const WORDS = { off: "Off", connecting: "Connecting…" };

export function brokerCard() {
  const text = (placeholder, more) =>
    h("input", { placeholder, autocapitalize: "none", spellcheck: false, ...more });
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
  const certificate = field(
    "CA certificate",
    inputs.ca_certificate,
    "Only if your own authority signed the broker’s.",
  );
  const tls = h("input", { type: "checkbox" });
  tls.onchange = () => {
    inputs.ca_certificate.disabled = certificate.hidden = !tls.checked;
    inputs.port.placeholder = tls.checked ? 8883 : 1883;
  };

  async function load() {
    const { broker, has_password } = await call("GET", path`mqtt`);
    for (const [key, input] of Object.entries(inputs)) input.value = broker?.[key] ?? "";
    inputs.password.placeholder = has_password ? "saved" : "";
    tls.checked = broker?.tls;
    tls.onchange();
    settings.hidden = false;
  }
  async function connect() {
    const given = Object.entries(inputs).filter(([, input]) => input.value && !input.disabled);
    await call("PUT", path`mqtt`, {
      ...Object.fromEntries(given.map(([key, input]) => [key, input.value])),
      tls: tls.checked,
    });
    await load();
  }
  const turnOff = button("Turn off", () => call("DELETE", path`mqtt`).then(load));
  const settings = form(
    ".stack",
    connect,
    "Connect",
    [
      h(".pair.uneven", field("Broker", inputs.host), field("Port", inputs.port)),
      h(".pair", field("User name", inputs.username), field("Password", inputs.password)),
      tick("Use TLS", tls),
      certificate,
      h(
        "details",
        h("summary", "Topics"),
        h(
          ".stack",
          field("Device name", inputs.device, "Each camera on one broker needs its own."),
          h(
            ".pair",
            field("Topic prefix", inputs.topic_prefix),
            field("Discovery prefix", inputs.discovery_prefix),
          ),
        ),
      ),
    ],
    turnOff,
  );
  settings.hidden = true;
  load().catch(complain);

  const connection = slot("ul.lines", ({ state, message }) =>
    h("li", dot(COLOURS[state] ?? "var(--neutral)"), h("span.grow", WORDS[state] ?? message)),
  );
  connection.ariaLive = "polite";
  const element = card(
    "MQTT and Home Assistant",
    h("p", "Each recogniser appears in Home Assistant as a sensor. No picture is sent."),
    connection,
    settings,
  );
  element.show = (mqtt) => {
    connection.show(mqtt);
    turnOff.hidden = mqtt.state === "off";
  };
  return element;
}
