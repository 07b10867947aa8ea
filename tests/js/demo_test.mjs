// One evening of play in Chromium. Each test goes on where the last one stopped.
import assert from "node:assert/strict";
import {after, before, describe, it} from "node:test";

import {startBrowser} from "./browser.mjs";
import {next, startCluster, until} from "./cluster.mjs";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";
let cluster, browser, friend, hero;

const position = async () => (await browser.text("#position")).split(",").map(Number);

async function buyPotion(goldLeft) {
  await browser.click("#buy-2");
  await browser.shows("#gold", goldLeft);
}

function play() {
  it("is playing as soon as it is open", async () => {
    await browser.open(cluster.url);
    await browser.shows("#zone", "Meadow");
    await browser.shows("#gold", "1,000");
    await until("the badge", async () => /^gateway-\dworld-\d\d+ ms$/.test((await browser.text("#badge")).trim()));
    const isGrass = "const [r, g, b] = stage.getContext('2d').getImageData(5, 5, 1, 1).data; return g > b";
    await until("the ground", () => browser.run(isGrass));
  });

  it("takes a name, and refuses markup for one", async () => {
    await browser.click("#hero");
    await browser.enter("#new-name", "<i>x</i>");
    await browser.shows("#name-problem", "letters");
    await browser.enter("#new-name", "Ásdís");
    await browser.shows("#name", "Ásdís");
  });

  it("walks to a click", async () => {
    const [x] = await position();
    await browser.clickAt(490, 250);
    await until("the walk", async () => (await position())[0] >= x + 2);
  });

  it("chats, whispers and talks to its guild, and markup stays text", async () => {
    friend = (await cluster.enter({}, "Bjorn")).client;
    await friend.request("guild.Create", {name: "Ravens"});
    await friend.request("chat.Say", {text: MARKUP});
    await browser.shows("#lines", `Bjorn${MARKUP}`);

    const whispered = next(friend, "chat.Whispered");
    await browser.enter("#line", "/w bjorn <u>psst</u>");
    const [{role, name, text}] = await whispered;
    hero = role;
    assert.deepEqual([name, text], ["Ásdís", "<u>psst</u>"]);
    await friend.request("chat.Whisper", {to: role, text: MARKUP});
    await browser.shows("#lines", `Bjorn whispers${MARKUP}`);
    await browser.enter("#line", "/w <u>who</u> hi");
    await browser.shows("#notices", "<u>who</u>");

    await browser.click("#open-guild");
    await browser.enter("#guild-name", "ravens");
    await browser.click("#guild-join");
    await browser.shows("#panel", "Bjorn");
    await browser.enter("#line", "/g <u>hail</u>");
    await browser.shows("#lines", "Ásdís (guild)<u>hail</u>");
    assert.equal(await browser.run("return document.querySelectorAll('img, u, #lines b').length"), 0);
  });

  it("buys although a gift comes in the middle of the click, and travels", async () => {
    await browser.click("#open-shop");
    await browser.click("#buy-2", async () => {
      await friend.request("trade.Give", {to: hero, item: 1, count: 100});
      await browser.shows("#gold", "1,100");
    });
    await browser.shows("#gold", "1,099");
    await browser.click("#open-travel");
    await browser.click("#travel-2");
    await browser.shows("#zone", "Forest");
  });
}

function playOn() {
  for (const [kind, goldLeft] of [["gateway", "1,098"], ["world", "1,097"]]) {
    it(`says "reconnecting" when its ${kind} is killed, and plays on`, async () => {
      if (kind === "gateway") await browser.click("#open-shop");
      await until("the last notice to go", () => browser.run("return reconnecting.hidden"));
      await browser.run(`window.noticed = false;
                         new MutationObserver(() => (window.noticed ||= !reconnecting.hidden))
                           .observe(reconnecting, {attributes: true})`);
      const victim = await browser.text(`#${kind}`);
      process.kill(cluster.find(victim).pid, "SIGKILL");
      await until("the notice", () => browser.run("return window.noticed"));
      await buyPotion(goldLeft);
      assert.notEqual(await browser.text("#gateway"), victim);
      assert.equal(await browser.text("#zone"), "Forest");
    });
  }

  it("claims the quest that those purchases finished", async () => {
    await browser.click("#open-quests");
    await browser.click("#claim-1");
    await browser.shows("#gold", "1,107");
  });

  it("is the same hero after a reload", async () => {
    await until("the first gateway", () => fetch(cluster.url).then(({ok}) => ok, () => false));
    await browser.open(cluster.url);
    await browser.shows("#gold", "1,107");
    await browser.shows("#name", "Ásdís");
  });

  it("hunts down a monster", async () => {
    await browser.click("#open-travel");
    await browser.click("#travel-1");
    await browser.shows("#zone", "Meadow");
    await browser.click("#skill-2");
    await browser.shows("#lines", "× Pelt");
  });

  it("gives way when its guest logs in elsewhere, and can play as another", async () => {
    const {key} = JSON.parse(await browser.run("return localStorage.getItem('tyr.guest')"));
    await cluster.connect().request("account.Guest", {key});
    await browser.shows("#cause", "another tab");
    await browser.click("#another");
    await browser.shows("#gold", "1,000");
  });

  it("has broken no rule of the page's policy, and thrown nothing", async () => {
    const complaints = (await browser.log()).filter(({level}) => level === "SEVERE").map(({message}) => message);
    assert.deepEqual(complaints.filter((message) => !/WebSocket connection to|NETWORK_CHANGED/.test(message)), []);
  });
}

function waitInLine() {
  it("shows its position at a full cluster, and enters when a player leaves", async () => {
    const full = await startCluster(["--threads", "1"], {TYR_CLUSTER__CAPACITY: "1"});
    try {
      const {client} = await full.enter();
      await browser.open(full.url);
      await browser.shows("#queue", "number 1 in the queue");
      await client.request("role.Leave");
      await browser.shows("#gold", "1,000");
      await until("the notice to go", () => browser.run("return queue.hidden"));
    } finally {
      await full.stop();
    }
  });
}

describe("the browser demo", {timeout: 180000}, () => {
  before(async () => {
    cluster = await startCluster(["--gateways", "2", "--worlds", "2", "--threads", "1"]);
    browser = await startBrowser();
    await browser.resize(760, 480);
    await browser.limitFrames(4);
  });
  after(() => Promise.all([browser?.stop(), cluster?.stop()]));
  play();
  playOn();
  waitInLine();
});
