// The admin API. The token lives in the tab's session storage, so it ends with the tab.

const KEY = "tyr-admin-token";

export const hasToken = () => sessionStorage.getItem(KEY) !== null;

/** @param {string | null} token */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(KEY);
  else sessionStorage.setItem(KEY, token);
}

/** Rejects with the server's words. A token that it does not know is forgotten.
 * @param {string} command @param {object} fields @param {string} process @returns {Promise<any>} */
export async function ask(command, fields = {}, process = "") {
  const response = await fetch(`api/${command}${process && `?process=${encodeURIComponent(process)}`}`, {
    method: "POST",
    headers: {Authorization: `Bearer ${sessionStorage.getItem(KEY)}`},
    body: JSON.stringify(fields),
  });
  if (response.status === 401) setToken(null);
  const answer = await response.json();
  if (!response.ok) throw new Error(`${answer.code}: ${answer.message}`);
  return answer;
}
