// Headless Chromium, through its WebDriver.
import {spawn} from "node:child_process";
import {once} from "node:events";

import {until} from "./cluster.mjs";

const MIDDLE = `
  const element = document.querySelector(arguments[0]);
  if (!element || element.disabled) return null;
  element.scrollIntoView({block: "nearest"});
  const {x, y, width, height} = element.getBoundingClientRect();
  const middle = [x + width / 2, y + height / 2];
  return element.contains(document.elementFromPoint(...middle)) ? middle : null;`;

const ARGUMENTS = [
  "--headless",
  "--no-sandbox", // which cannot start as root, or in most containers. Only Tyr's pages are ever opened
  "--remote-debugging-pipe", // so that it ends with its driver
  "--disable-gpu",
  "--disable-dev-shm-usage",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** Resolves to a function that sends a command to a new browser, and to one that ends it. */
async function startDriver() {
  const driver = spawn("chromedriver", ["--port=0"], {stdio: ["ignore", "pipe", "inherit"]});
  let output = "";
  driver.stdout.on("data", (text) => (output += text));
  process.on("exit", () => driver.kill());
  const [, port] = await until("chromedriver", () => /successfully on port (\d+)\./.exec(output));
  let base = `http://127.0.0.1:${port}/session`;

  async function command(path, body = {}, method = "POST") {
    const {value} = await (await fetch(base + path, {method, body: JSON.stringify(body)})).json();
    if (value?.error) throw new Error(`${path}: ${value.message}`);
    return value;
  }

  const alwaysMatch = {"goog:chromeOptions": {args: ARGUMENTS}, "goog:loggingPrefs": {browser: "ALL"}};
  base += `/${(await command("", {capabilities: {alwaysMatch}})).sessionId}`;

  async function stop() {
    await command("", {}, "DELETE");
    driver.kill();
    await once(driver, "exit");
  }
  return {command, stop};
}

export async function startBrowser() {
  const {command, stop} = await startDriver();
  const run = (script, ...args) => command("/execute/sync", {script, args});
  const devtools = (cmd, params) => command("/goog/cdp/execute", {cmd, params});
  const text = (selector) => run("return document.querySelector(arguments[0])?.textContent ?? ''", selector);

  async function clickAt(x, y, whilePressed) {
    const mouse = (type) => devtools("Input.dispatchMouseEvent", {type, x, y, button: "left", clickCount: 1});
    await mouse("mousePressed");
    await whilePressed?.();
    await mouse("mouseReleased");
  }

  /** Waits until the element is there, enabled, and covered by nothing. */
  const click = async (selector, whilePressed) =>
    clickAt(...(await until(selector, () => run(MIDDLE, selector))), whilePressed);

  /** Replaces a field's text, and presses Enter. */
  async function enter(selector, text) {
    await click(selector);
    await run("document.activeElement.select()");
    await devtools("Input.insertText", {text});
    await devtools("Input.dispatchKeyEvent", {type: "keyDown", key: "Enter", text: "\r", windowsVirtualKeyCode: 13});
  }

  const logged = [];
  const readLog = () => command("/se/log", {type: "browser"});

  /** Chromium drops its loads, even from loopback, whenever the machine gains or loses an interface, as with Docker. */
  const open = (url) => until(url, async () => {
    const isDropped = ({message}) => message.includes("ERR_NETWORK_CHANGED");
    const failure = await command("/url", {url}).catch((error) => error);
    if (failure && !isDropped(failure)) throw failure;
    const entries = await readLog();
    logged.push(...entries.filter((entry) => !isDropped(entry)));
    return !failure && !entries.some(isDropped);
  });

  return {
    run,
    text,
    open,
    stop,
    click,
    clickAt,
    enter,
    shows: (selector, part) => until(`"${part}" in ${selector}`, async () => (await text(selector)).includes(part)),
    resize: (width, height, deviceScaleFactor = 1) =>
      devtools("Emulation.setDeviceMetricsOverride", {width, height, deviceScaleFactor, mobile: false}),
    picture: async () =>
      Buffer.from((await devtools("Page.captureScreenshot", {format: "jpeg", quality: 88})).data, "base64"),
    log: async () => [...logged, ...(await readLog())],
    /** Without a graphics card, sixty frames a second would take all of a small machine. */
    limitFrames: (perSecond) => devtools("Page.addScriptToEvaluateOnNewDocument", {
      source: `const request = requestAnimationFrame;
               window.requestAnimationFrame = (draw) => setTimeout(() => request(draw), ${1000 / perSecond});`,
    }),
  };
}
