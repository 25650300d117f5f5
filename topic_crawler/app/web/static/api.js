// Asking the server, and moving between views.

/** What `api/about` said. */
export const site = { trusted: false, crawl: "", dewey: {}, title: document.title, description: "", subjects: [] };

export async function api(route, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", body: JSON.stringify(body), headers } : {};
  const silent = () => {
    throw new Error(site.trusted
      ? "The server does not answer. Is topic-crawler serve still running?"
      : "Search is not available just now. Please try again later.");
  };
  const response = await fetch(`api/${route}`, options).catch(silent);
  const answer = await response.json().catch(silent); // a proxy's own error page is not JSON
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** A query string without the values that are empty. */
export function parameters(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
}

export function route(view, values = {}) {
  return [`#${view}`, parameters(values)].filter(Boolean).join("?");
}

/** Shows the address, and asks the server again even if it is the present one. */
export function go(hash, { replace = false } = {}) {
  history[replace || hash === location.hash ? "replaceState" : "pushState"](null, "", hash);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
