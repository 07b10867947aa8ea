// Signing in, and which view is shown.
import {ask, hasToken, setToken} from "./api.js";
import {drawCluster} from "./cluster.js";
import {byId, commandForm, make, words} from "./parts.js";
import {drawPlayer} from "./player.js";

const VIEWS = ["cluster", "player", "commands"];
const REFRESH_MS = 2000;

let isRefreshing = false;

const currentView = () => (hasToken() ? VIEWS.find((view) => location.hash === `#${view}`) ?? "cluster" : null);

/** @returns {Promise<import("./parts.js").Command[]>} */
const listCommands = async () => (await ask("commands")).commands;

function layOut() {
  for (const view of VIEWS) byId(`${view}-view`).hidden = view !== currentView();
  for (const link of byId("nav").querySelectorAll("a"))
    link.setAttribute("aria-current", String(link.hash === `#${currentView()}`));
  byId("nav").hidden = !hasToken();
  byId("sign-in").hidden = hasToken();
}

/** @param {() => Promise<unknown>} job */
async function attempt(job) {
  byId("problem").textContent = await job().then(() => "", words);
  layOut();
}

async function refresh() {
  if (isRefreshing || document.hidden || currentView() !== "cluster") return;
  isRefreshing = true;
  await attempt(drawCluster);
  isRefreshing = false;
}

async function drawCommands() {
  const commands = (await listCommands()).sort((a, b) => a.name.localeCompare(b.name));
  byId("commands-view").replaceChildren(...[true, false].map((changes) =>
    make("div", {className: "card"}, make("h2", {}, changes ? "Change" : "Look"),
      ...commands.filter((each) => Boolean(each.changes) === changes).map((each) => commandForm(each)))));
}

function open() {
  byId("problem").textContent = "";
  layOut();
  refresh();
  if (currentView() === "commands") attempt(drawCommands);
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  setToken(byId("token").value.trim());
  byId("token").value = "";
  open();
};
byId("sign-out").onclick = () => {
  setToken(null);
  location.reload();
};
byId("search").onsubmit = (event) => {
  event.preventDefault();
  attempt(async () => drawPlayer({[byId("search-by").value]: byId("search-for").value.trim()}, await listCommands()));
};
addEventListener("hashchange", open);
setInterval(refresh, REFRESH_MS);
open();
