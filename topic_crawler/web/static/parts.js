// What the views share. Strings become text nodes, so crawled text is never read as markup.
import { language, t } from "./words.js";

export const site = { trusted: false, dewey: {} };

export function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

/** An element from a name such as "div.card". */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  return fill(element, attributes, children);
}

export async function api(route, body) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const options = body ? { method: "POST", body: JSON.stringify(body), headers } : { headers };
  const response = await fetch(`api/${route}`, options).catch(() => {
    throw new Error("The server does not answer. Is topic-crawler serve still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export const route = (view, values) => `#${view}?${new URLSearchParams(values)}`;
export const outside = (url, label = url) => h("a", { href: url, rel: "noreferrer", target: "_blank" }, label);
export const inside = (url, label) => h("a", { href: route("page", { url }) }, label || url);
export const notice = (title, advice) => h("div.notice", {}, h("strong", {}, t(title)), t(advice));
export const panel = (title, ...children) => h("section.card", {}, h("h2", {}, t(title)), ...children);
export const deweyName = (number) => `${number} ${site.dewey[number]?.[language] ?? ""}`;
export const paragraphs = (page) => h("div.text", { lang: page.lang }, page.text.split("\n").map((line) => h("p", {}, line)));

export function failure(error, retry) {
  const again = h("p", {}, h("button", { click: retry }, t("Try again")));
  return h("div.notice.error", { role: "alert" }, h("strong", {}, t("Something went wrong")), t(error.message), again);
}

export function pairs(rows) {
  if (!rows.length) return h("div.soft", {}, t("None"));
  return h("table", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))));
}

export function signals(shares) {
  return h("div", {}, Object.entries(shares).map(([name, share]) =>
    h(share < 0 ? "span.signal.against" : "span.signal", {}, `${t(name)} ${share < 0 ? "−" : "+"}${Math.abs(share).toFixed(2)}`)));
}
