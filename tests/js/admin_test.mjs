// An operator's shift in Chromium. Each test goes on where the last one stopped.
import assert from "node:assert/strict";
import {readFileSync} from "node:fs";
import {join} from "node:path";
import {after, before, describe, it} from "node:test";

import {startBrowser} from "./browser.mjs";
import {next, startCluster, until} from "./cluster.mjs";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";
let cluster, browser, url, ann;

const field = (command, name) => `.command[name="${command}"] [name="${name}"]`;

describe("the admin page", () => {
  before(async () => {
    [cluster, browser] = await Promise.all([startCluster([]), startBrowser()]);
    url = `http://127.0.0.1:${cluster.find("gateway-1").ports.admin}/`;
    ann = await cluster.enter({}, "Ásdís");
    await browser.resize(1200, 900);
  });
  after(() => Promise.all([browser?.stop(), cluster?.stop()]));

  it("serves only its own files without a token, under a strict policy", async () => {
    assert.match((await fetch(url)).headers.get("Content-Security-Policy"), /^default-src 'none'; script-src 'self';/);
    for (const path of ["absent.js", "..%2fweb%2findex.html", "api/status"])
      assert.equal((await fetch(url + path)).status, 401);
  });

  it("refuses a wrong token, and keeps a right one only in the tab", async () => {
    await browser.open(url);
    await browser.enter("#token", "wrong");
    await browser.shows("#problem", "UNAUTHENTICATED");
    await browser.enter("#token", readFileSync(join(cluster.dir, "admin.token"), "utf8").trim());
    await browser.shows("#tiers", "1 Meadow");
    assert.deepEqual(await browser.run("return [localStorage.length, document.cookie, token.value]"), [0, "", ""]);
  });

  it("finds a player, grants items, and shows the ledger", async () => {
    await browser.click('[href="#player"]');
    await browser.enter("#search-for", "ÁSDÍS");
    await browser.enter(field("grant", "item"), "2");
    await browser.shows('[name="grant"] output', "a grant needs");
    await browser.run("document.forms.grant.elements.count.value = 3");
    const granted = next(ann.client, "notice.Granted");
    await browser.enter(field("grant", "id"), MARKUP);
    assert.equal((await granted)[0].count, "3");
    await browser.shows("#found", "admin.Grant");
  });

  it("shows markup as text", async () => {
    await browser.enter(field("mute", "reason"), MARKUP);
    await browser.shows("#found p.bad", MARKUP);
    await assert.rejects(ann.client.request("chat.Say", {text: "hello"}), {code: "PERMISSION_DENIED"});
    assert.equal(await browser.run("return document.querySelectorAll('main img, main b').length"), 0);
  });

  it("runs any command, and the picture follows the cluster", async () => {
    await browser.click('[href="#commands"]');
    await browser.enter(field("close-door", "text"), "Back at noon");
    await browser.click('[href="#cluster"]');
    await browser.shows("#door", "Back at noon");
    await assert.rejects(cluster.connect().request("account.Guest"), {code: "FAILED_PRECONDITION"});
    const connections = () => browser.text("#tiers .process td:nth-child(2)");
    await until("a second connection", async () => (await connections()) === "2");
    assert.deepEqual((await browser.log()).filter(({source}) => source !== "network"), []);
  });
});
