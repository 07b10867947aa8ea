// Plays the demo with a few companions, and writes a picture of it to the file that is named.
import {writeFileSync} from "node:fs";

import {startBrowser} from "./browser.mjs";
import {startCluster, until} from "./cluster.mjs";

const COMPANIONS = [
  {name: "Sigrun", x: 28.5, y: 28, text: "Hail! Anyone for the Crypt?"},
  {name: "Halvar", x: 23.5, y: 36.5, text: "Once I have a better sword."},
  {name: "Ingrid", x: 33, y: 31},
  {name: "Ulfar", x: 20, y: 29.5},
];

const cluster = await startCluster(["--gateways", "2", "--worlds", "2"]);
const browser = await startBrowser();
try {
  await browser.resize(1280, 720);
  await browser.limitFrames(10);
  await browser.open(cluster.url);
  await browser.shows("#gold", "1,000");
  await browser.click("#open-shop");
  await browser.click("#buy-101");
  await browser.shows("#gold", "950");
  for (const gold of ["949", "948", "947"]) {
    await browser.click("#buy-2");
    await browser.shows("#gold", gold);
  }
  await browser.click("#open-bag");
  await browser.click("[id^=wield]");
  await browser.click("#open-shop");

  const companions = await Promise.all(COMPANIONS.map(async ({name, x, y, text}) => {
    const {client} = await cluster.enter({}, name);
    await client.request("shop.Buy", {item: 101, count: 1});
    await client.request("combat.Equip", {weapon: (await client.request("bag.List")).uniques[0].id});
    await client.request("move.To", {x, y});
    return {client, text};
  }));
  await browser.clickAt(350, 380);
  await until("the walk", async () => parseInt(await browser.text("#position")) <= 25);
  await until("the notices to go", async () => !(await browser.text("#notices .toast")));
  await browser.enter("#line", "Rats, west of the rune!");
  for (const {client, text} of companions) if (text) await client.request("chat.Say", {text});
  await browser.shows("#lines", "better sword");
  await browser.run("return new Promise(requestAnimationFrame)");
  writeFileSync(process.argv[2], await browser.picture());
} finally {
  await Promise.all([browser.stop(), cluster.stop()]);
}
