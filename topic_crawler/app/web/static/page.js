// One stored page: its text, its duplicates, and why it was fetched.
import { api, parameters } from "./api.js";
import { markButtons } from "./marking.js";
import { deweyName, fill, h, inside, outside, pairs, panel, readable, sidebar, signals } from "./parts.js";
import { languageName, t } from "./words.js";

function formula({ tag, math }, children) {
  const made = fill(document.createElementNS("http://www.w3.org/1998/Math/MathML", tag), math, children);
  if (tag !== "math") return made;
  return h(`span.formula.${math.display}`, { title: math.alttext, tabindex: math.display === "block" && 0 }, made);
}

function factsTable({ facts, lang }) {
  const row = ([label, value]) => h("tr", {}, h("th", { scope: "row" }, label), h("td", {}, String(value)));
  return Object.keys(facts).length > 0 && h("table.facts", { lang }, Object.entries(facts).map(row));
}

/** The server sends only text, a few plain tags, MathML, and http links. */
function element(node) {
  if (typeof node === "string") return node;
  const children = node.children.map(element);
  if (node.math) return formula(node, children);
  if (node.tag === "a") return outside(node.href, children);
  const scrolls = node.tag === "pre" || node.tag === "table";
  return h(node.tag, { tabindex: scrolls && 0, start: node.start }, children);
}

export const formatted = (stored) => h("div.text", { lang: stored.lang }, stored.formatted.map(element));

function whyFetched(told) {
  if (!told.found_on) return told.kind === "seed" ? t("It is a seed.") : t("It was asked for by name.");
  return [
    h("div", {}, told.found_in_listing ? t("Listed in the sitemap or feed") : t("Linked from"), " ", inside(told.found_on)),
    h("div", {}, told.anchors.map((anchor) => h("span.chip", {}, anchor))),
    told.score !== null && h("div", {}, t("Its priority was {}.", told.score.toFixed(2))),
    signals(told.signals),
    Object.entries(told.grades).map(([kind, grade]) =>
      h("div", {}, t("{}: {}", kind === "link" ? t("Advisor's grade of the link") : t("Advisor's grade of the page"), grade.toFixed(2)))),
  ];
}

function details(told) {
  const stored = told.page;
  const facts = [
    [t("State"), t(told.reason ?? told.state)],
    [t("Relevance"), stored?.relevance.toFixed(2)],
    [t("Kind"), stored && t(`kind: ${stored.kind}`)],
    [t("Author"), stored?.author],
    [t("Posts"), stored?.posts?.length],
    [t("Language"), stored && languageName(stored.lang)],
    [stored?.published ? t("Published") : t("Fetched"), stored?.date],
    [t("Depth"), String(told.depth)],
  ];
  const place = stored?.dewey && h("span.chip", {}, deweyName(stored.dewey));
  return panel(t("Details"), pairs(facts.filter(([, value]) => value)), place);
}

export async function page({ values, show }) {
  const told = await api(`page?${parameters(values)}`);
  const stored = told.page;
  const copies = stored?.copies.map((url) => h("div", {}, inside(url))) ?? [];
  show(h("div.columns", {},
    sidebar(t("Details, and why it was fetched"),
      details(told),
      panel(t("Why it was fetched"), whyFetched(told)),
      stored?.attachments.length > 0 && panel(t("Attachments"), stored.attachments.map((url) => h("div", {}, outside(String(url))))),
      copies.length > 0 && panel(t("Duplicates"), copies)),
    h("article.card", {},
      h("h1", { lang: stored?.lang }, stored?.title || readable(told.url)),
      h("div.soft.address", {}, outside(told.url)),
      stored ? [markButtons(told.url, stored.mark), factsTable(stored), formatted(stored)] : h("p.soft", {}, t("This URL has no stored page.")),
      stored?.is_cut && h("p.soft", {}, t("The rest of this long text is in the exports.")))));
  if (!history.state?.scroll) document.querySelector(".text mark")?.scrollIntoView({ block: "center" });
}
