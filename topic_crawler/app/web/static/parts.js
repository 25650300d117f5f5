// What the views share. Strings become text nodes, so crawled text is never read as markup.
import { route, site } from "./api.js";
import { inWords, language, t } from "./words.js";

const DEEPEST = 10_000; // pages of a list
const NOTICEABLE = 0.1; // log-odds
const SIGNALS = {
  anchor: t("the link's words"),
  context: t("the words round the link"),
  meaning: t("how near those words are to the topic"),
  dewey: t("their subject class"),
  parents: t("the pages that link to it"),
  siblings: t("where the links beside it led"),
  hits: t("the lists that name it"),
  site: t("how its part of the site has done"),
  advisor: t("the advisor's grade"),
};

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

/** With its letters decoded. What would be invisible, or would turn the text round, stays encoded. */
export function readable(url) {
  return url.replace(/(?:%[89a-f][\da-f])+/gi, (bytes) => {
    try {
      return decodeURIComponent(bytes).replace(/[\p{C}\p{Z}]/gu, encodeURIComponent);
    } catch {
      return bytes; // they are not UTF-8
    }
  });
}

export const outside = (url, label = readable(url)) => h("a", { href: url, rel: "noreferrer", target: "_blank" }, label);
export const inside = (url, label) => h("a", { href: route("page", { url }), "data-key": url }, label || readable(url));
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

/** What raised and what lowered a link's priority, the strongest first. */
export function signals(shares) {
  const line = (name, sign, sentence) => {
    const strong = Object.entries(shares).filter(([signal, share]) => signal !== "base" && sign * share > NOTICEABLE);
    const words = strong.sort(([, one], [, other]) => sign * (other - one)).map(([signal]) => SIGNALS[signal] ?? signal);
    return words.length > 0 && h(name, {}, sentence(words.join(t("; "))));
  };
  return [line("div.signal", 1, (words) => t("For it: {}.", words)), line("div.signal.against", -1, (words) => t("Against it: {}.", words))];
}

export const pageOf = (values) => Math.min(Math.max(1, parseInt(values.page) || 1), DEEPEST);

/** `last` is null for a list that goes on to an end not yet known. */
export function pager(view, values, last) {
  const page = pageOf(values);
  const turn = (to, label) => to >= 1 && to <= (last ?? to) && h("a", { href: route(view, { ...values, page: to }) }, label);
  const place = h("span.soft", {}, last ? t("Page {} of {}", page, last) : t("Page {}", page));
  return last !== 1 && h("div.row.pager", {}, turn(page - 1, t("Previous")), place, turn(page + 1, t("Next")));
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
