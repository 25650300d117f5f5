// The search view.
import { api, go, parameters, route, site } from "./api.js";
import { activeFilters, chips, facets } from "./filters.js";
import { hitCard, marksByUrl } from "./hit.js";
import { feedLink } from "./news.js";
import { field, h, notice, pageOf, pager, panel, sidebar } from "./parts.js";
import { searchBox } from "./searchbox.js";
import { t } from "./words.js";

const PER_PAGE = 10;
const FORMATS = ["jsonl", "csv", "parquet", "markdown", "chunks", "warc", "graphml"];

function sorter(values) {
  const orders = { relevance: t("By relevance"), date: t("Newest first"), oldest: t("Oldest first") };
  const option = ([value, label]) => h("option", { value, selected: value === values.sort && "" }, label);
  const change = (event) => go(route("search", { ...values, sort: event.target.value, page: "" }));
  return h("select", { change, "aria-label": t("Order"), "data-key": "sort" }, Object.entries(orders).map(option));
}

function download(values) {
  const address = (format) => `api/export?${parameters({ ...values, page: "", format })}`;
  const link = h("a.button", { href: address(FORMATS[0]), download: "" }, t("Download"));
  const change = (event) => link.setAttribute("href", address(event.target.value));
  const offered = FORMATS.filter((format) => format !== "warc" || site.has_responses);
  const formats = h("select", { change }, offered.map((format) => h("option", {}, format)));
  return panel(t("All these results"), h("div.stack", {}, field(t("Format"), formats), link));
}

const isHome = (values) => !values.q && !activeFilters(values).length;

/** It is drawn before the server is asked, so the query stays whatever happens. */
export function searchHead(values) {
  const title = isHome(values) ? h("h1.masthead", {}, site.title) : h("h1.unseen", {}, values.q || t("Search"));
  return [title, searchBox(values), chips(values)];
}

function overview(found) {
  const subject = (word) => h("a.chip", { href: route("search", { q: word }) }, word);
  const sites = found.facets.site.slice(0, 3).map(([name]) => name).join(t(", "));
  return h("div.card.overview", {},
    site.description && h("p", {}, site.description),
    h("p.soft", {}, t("Pages: {}, from sites such as {}.", found.total, sites)),
    h("div", {}, site.subjects.map(subject)));
}

/** How the query was read, and the other ways to ask it. */
function remarks(values, found) {
  const link = (changes, label) => h("a", { href: route("search", { ...values, page: "", ...changes }) }, label);
  const translated = Object.entries(found.translations).map(([word, others]) => `${word} → ${others.join(t(", "))}`);
  return [
    found.corrected && [t("Showing results for “{}”.", found.corrected), link({ exact: 1 }, t("Search for “{}” as typed", values.q))],
    found.alternative && link({ q: found.alternative, exact: "" }, t("Did you mean “{}”?", found.alternative)),
    translated.length > 0 && [t("Also searched for: {}.", translated.join(t("; "))), !found.corrected && link({ exact: 1 }, t("Do not translate"))],
    found.off_topic > 0 && [t("Only off-topic pages have “{}” as typed.", values.q ?? ""), link({ all: 1, exact: 1 }, t("Show them ({})", found.off_topic))],
    found.partial && t("No page has all the words; these have some."),
  ].filter(Boolean).map((remark) => h("p.soft.remark", {}, [remark].flat().map((part) => [part, " "])));
}

export async function search({ values, show, signal }) {
  const page = pageOf(values);
  const asked = { ...values, sort: values.sort || (isHome(values) ? "date" : "relevance") };
  const asking = api(`search?${parameters({ ...asked, limit: PER_PAGE, offset: (page - 1) * PER_PAGE })}`);
  const [found, marks] = await Promise.all([asking, marksByUrl()]);
  const last = Math.max(1, Math.ceil(found.total / PER_PAGE));
  if (signal.aborted) return;
  if (Object.keys(found.typed).length) { // typed filters join the others, in the address
    const joined = ([name, value]) => [name, name.startsWith("not_") && values[name] ? `${values[name]},${value}` : value];
    const typed = Object.fromEntries(Object.entries(found.typed).map(joined));
    return go(route("search", { ...values, ...typed, q: found.words }), { replace: true });
  }
  if (page > last) return go(route("search", { ...values, page: last }), { replace: true });

  const nothing = isHome(values)
    ? notice(t("Nothing has been kept yet"), t("On-topic pages appear here as they are crawled."))
    : notice(t("No page matches"), !found.off_topic && t("Try other words, or remove a filter."));
  const hits = [
    h("div.spread", {}, h("span.soft.total", { role: "status" }, t("Results: {}", found.total)), sorter(asked)),
    found.hits.map((hit) => hitCard(hit, values, marks)),
    pager("search", values, last),
    feedLink(values),
  ];
  const side = sidebar(t("Filters"), facets(values, found), site.trusted && found.total > 0 && download(asked));
  const opening = isHome(values) && page === 1 && found.total > 0 && overview(found);
  show(h("div.columns", {}, side, h("div.stack", {}, opening, remarks(values, found), found.total ? hits : nothing)));
}
