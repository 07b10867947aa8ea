// Headless Chromium, through its WebDriver.
import {spawn} from "node:child_process";
import {once} from "node:events";

import {until} from "./cluster.mjs";

export const ENTER = "\uE007";

const ARGUMENTS = [
  "--headless",
  "--no-sandbox", // which cannot start as root, or in most containers. Only the demo is ever opened
  "--disable-gpu",
  "--disable-dev-shm-usage",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export async function startBrowser() {
  const driver = spawn("chromedriver", ["--port=0"], {stdio: ["ignore", "pipe", "inherit"]});
  let output = "";
  driver.stdout.on("data", (text) => (output += text));
  process.on("exit", () => driver.kill());
  const [, port] = await until("chromedriver", () => /successfully on port (\d+)\./.exec(output));
  let base = `http://127.0.0.1:${port}/session`;

  async function command(path, body = {}, method = "POST") {
    const {value} = await (await fetch(base + path, {method, body: JSON.stringify(body)})).json();
    if (value?.error) throw Object.assign(new Error(`${path}: ${value.message}`), {code: value.error});
    return value;
  }

  const alwaysMatch = {"goog:chromeOptions": {args: ARGUMENTS}, "goog:loggingPrefs": {browser: "ALL"}};
  base += `/${(await command("", {capabilities: {alwaysMatch}})).sessionId}`;

  const run = (script, ...args) => command("/execute/sync", {script, args});
  const devtools = (cmd, params) => command("/goog/cdp/execute", {cmd, params});
  const text = (selector) => run("return document.querySelector(arguments[0])?.textContent ?? ''", selector);

  /** Waits for the element, which the page may also be replacing just then. */
  const act = (selector, action, body) => until(selector, async () => {
    try {
      const [id] = Object.values(await command("/element", {using: "css selector", value: selector}));
      await command(`/element/${id}/${action}`, body);
      return true;
    } catch (error) {
      if (["no such element", "stale element reference"].includes(error.code)) return false;
      throw error;
    }
  });

  return {
    run,
    text,
    open: (url) => command("/url", {url}),
    click: (selector) => act(`${selector}:not(:disabled)`, "click"),
    type: (selector, keys) => act(selector, "value", {text: keys}),
    shows: (selector, part) => until(`"${part}" in ${selector}`, async () => (await text(selector)).includes(part)),
    resize: (width, height, deviceScaleFactor = 1) =>
      devtools("Emulation.setDeviceMetricsOverride", {width, height, deviceScaleFactor, mobile: false}),
    picture: async () => Buffer.from((await devtools("Page.captureScreenshot", {format: "jpeg", quality: 88})).data, "base64"),
    log: () => command("/se/log", {type: "browser"}),
    async clickAt(x, y) {
      for (const type of ["mousePressed", "mouseReleased"])
        await devtools("Input.dispatchMouseEvent", {type, x, y, button: "left", clickCount: 1});
    },
    async stop() {
      await command("", {}, "DELETE");
      driver.kill();
      await once(driver, "exit");
    },
  };
}
