// What the views are made of. Strings only ever become text nodes.
import {ask} from "./api.js";

/** @typedef {{name: string, summary: string, scope?: string, changes?: boolean, fields?: string[]}} Command */

export const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Partial<HTMLElementTagNameMap[T]>} properties @param {(Node | string)[]} children */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {unknown} error */
export const words = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string | number} ms */
export const time = (ms) => `${new Date(Number(ms)).toISOString().slice(0, 19).replace("T", " ")} UTC`;

/** A column for each key of any row.
 * @param {Record<string, unknown>[]} rows */
export function table(rows) {
  const keys = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const text = (/** @type {unknown} */ value) => (typeof value === "string" ? value : JSON.stringify(value) ?? "");
  return make("table", {},
    make("tr", {}, ...keys.map((key) => make("th", {}, key))),
    ...rows.map((row) => make("tr", {}, ...keys.map((key) => make("td", {}, text(row[key]))))));
}

/** A reply that is only a list of objects has a row for each.
 * @param {any} reply @returns {Record<string, unknown>[]} */
function rowsOf(reply) {
  const [only, ...others] = Object.values(reply);
  return !others.length && Array.isArray(only) && typeof only[0] === "object" ? only : [reply];
}

/** @param {any} answer */
function show(answer) {
  /** @type {{process: string, reply?: object, error?: {message: string}}[] | undefined} */
  const answers = answer.answers;
  if (!answers) return [Object.keys(answer).length ? table(rowsOf(answer)) : "Done."];
  return [table(answers.flatMap(({process, reply, error}) =>
    rowsOf(reply ?? {error: error?.message}).map((row) => ({process, ...row}))))];
}

/** A form that runs a command. `fixed` fields are not shown, and a boolean among `values` makes a checkbox.
 * @param {Command} command
 * @param {{fixed?: Record<string, string>, values?: Record<string, string | boolean>, done?: () => void}} options */
export function commandForm(command, {fixed = {}, values = {}, done} = {}) {
  const names = (command.fields ?? []).filter((name) => !(name in fixed));
  if (command.scope) names.push("process");
  const inputs = names.map((name) => {
    const value = values[name] ?? "";
    return make("input", typeof value === "boolean" ? {name, type: "checkbox", checked: value} : {name, value});
  });
  const button = make("button", {className: command.changes ? "changes" : ""}, command.name);
  const output = make("output");

  async function run() {
    const typed = inputs.map(({name, type, checked, value}) => [name, type === "checkbox" ? checked : value]);
    const {process, ...fields} = Object.fromEntries(typed.filter(([, value]) => value));
    button.disabled = true;
    try {
      output.replaceChildren(...show(await ask(command.name, {...fields, ...fixed}, process)));
      done?.();
    } catch (error) {
      output.replaceChildren(make("span", {className: "bad"}, words(error)));
    }
    button.disabled = false;
  }

  const form = make("form", {className: "command", name: command.name, autocomplete: "off"}, button,
    ...inputs.map((input) => make("label", {}, `${input.name} `, input)),
    make("span", {className: "faint"}, command.summary), output);
  form.onsubmit = (event) => {
    event.preventDefault();
    run();
  };
  return form;
}
