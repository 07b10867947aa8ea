// The page's small parts. Strings only ever become text nodes, so nothing that a player writes is markup.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {string} id */
export const canvasById = (id) => /** @type {HTMLCanvasElement} */ (byId(id));
/** @param {string} id */
export const dialogById = (id) => /** @type {HTMLDialogElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} [properties] @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** Cheap enough for every frame.
 * @param {HTMLElement} element @param {string} text */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {HTMLElement} bar @param {number} value @param {number} most */
export function fillBar(bar, value, most) {
  const [fill, label] = /** @type {HTMLElement[]} */ ([...bar.children]);
  fill.style.width = `${most ? (100 * value) / most : 100}%`;
  if (label) setText(label, most ? `${value} / ${most}` : "");
  return bar;
}

/** @param {string} text @param {"" | "bad"} [tone] */
export function toast(text, tone = "") {
  const element = make("div", {className: `card toast ${tone}`}, text);
  element.onanimationend = () => element.remove();
  const shown = byId("notices").querySelectorAll(".toast");
  if (shown.length >= 3) shown[0].remove();
  byId("notices").append(element);
}

/** Shows a refusal, unless it is only the echo of an ended session.
 * @param {any} error */
export function complain(error) {
  if (error.name !== "TyrError") throw error;
  if (!["CANCELLED", "REPLY_LOST"].includes(error.code)) toast(error.message, "bad");
}

/** @param {string} id @param {() => unknown} handle */
export function onSubmit(id, handle) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    handle();
  };
}

/** For keys that are pressed outside any field.
 * @param {(key: string) => boolean} handle true if it used the key */
export function onKey(handle) {
  addEventListener("keydown", (event) => {
    const elsewhere = event.target instanceof HTMLInputElement || document.querySelector("dialog[open]");
    if (elsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
    if (handle(event.key)) event.preventDefault();
  });
}
