// What the views share. Strings become text nodes, so crawled text is never read as markup.
import { route, site } from "./api.js";
import { inWords, language, t } from "./words.js";

export function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(3)) if (child || child === 0) element.append(child);
  return element;
}

/** An element from a name such as "div.card". Where a `data-key` recurs, it keeps the focus. */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  return fill(element, attributes, children);
}

export const isNarrow = () => matchMedia("(max-width: 720px)").matches;
export const number = (value) => value.toLocaleString(language);
export const outside = (url, label = url) => h("a", { href: url, rel: "noreferrer", target: "_blank" }, label);
export const inside = (url, label) => h("a", { href: route("page", { url }), "data-key": url }, label || url);
export const notice = (title, advice) => h("div.notice", {}, h("strong", {}, title), advice);
export const panel = (title, ...children) => h("section.card", {}, h("h2", {}, title), ...children);
export const deweyName = (code) => `${code} ${site.dewey[code]?.[language] ?? ""}`;
export const complaint = (error) => h("p.bad", { role: "alert" }, inWords(error.message));

export function failure(error, retry) {
  return h("div.notice.error", { role: "alert" },
    h("h1", {}, t("Something went wrong")),
    inWords(error.message),
    h("p", {}, h("button", { click: retry }, t("Try again"))));
}

/** Beside the content on a wide screen; folded above it on a narrow one. */
export function sidebar(summary, ...panels) {
  return h("details.side", { open: !isNarrow() }, h("summary", {}, summary), h("div.stack", {}, panels));
}

export function pairs(rows) {
  if (!rows.length) return h("div.soft", {}, t("None"));
  return h("table.pairs", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))));
}

export function signals(shares) {
  const signal = ([name, share]) =>
    h(share < 0 ? "span.signal.against" : "span.signal", {},
      `${t(name)} ${share < 0 ? "−" : "+"}${Math.abs(share).toFixed(2)}`);
  return h("div", {}, Object.entries(shares).map(signal));
}

/** A form whose `act` gets its fields, and returns a sentence to show under it. */
export function form(name, act, ...children) {
  const outcome = h("div.outcome", { role: "status" });
  async function submit(event) {
    event.preventDefault();
    try {
      outcome.replaceChildren((await act(Object.fromEntries(new FormData(event.target)))) ?? "");
    } catch (error) {
      outcome.replaceChildren(complaint(error));
    }
  }
  return h(name, { submit }, children, outcome);
}

export const field = (label, input) => h("label.field", {}, h("span", {}, label), input);
