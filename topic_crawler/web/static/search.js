// The search view.
import { api, go, parameters, route, site } from "./api.js";
import { activeFilters, chips, facets } from "./filters.js";
import { markButtons } from "./marking.js";
import { deweyName, field, h, isNarrow, notice, outside, panel, sidebar } from "./parts.js";
import { t } from "./words.js";

const PER_PAGE = 10;
const DEEPEST = 10_000; // pages of results
const FORMATS = ["jsonl", "csv", "parquet", "markdown", "chunks", "warc", "graphml", "seeds", "documents"];

function highlighted(hit) {
  const characters = [...hit.snippet]; // the server counts code points
  const edges = [0, ...hit.highlights.flat(), characters.length];
  return edges.slice(1).map((end, place) => {
    const text = characters.slice(edges[place], end).join("");
    return place % 2 ? h("mark", {}, text) : text;
  });
}

function result(hit, q, marks) {
  const facts = [
    hit.date,
    hit.kind !== "article" && t(`kind: ${hit.kind}`),
    hit.dewey && deweyName(hit.dewey),
    hit.duplicates.length && t("Duplicates: {}", hit.duplicates.length),
  ];
  const stored = h("a", { href: route("page", { url: hit.url, q }), "data-key": hit.url }, t("Stored text"));
  return h("article.card.hit", {},
    h("h2", { lang: hit.lang }, outside(hit.url, hit.title || hit.url)),
    h("div.soft.address", {}, hit.url),
    h("p", { lang: hit.lang }, highlighted(hit)),
    h("div.soft", {}, facts.filter(Boolean).join(" · ")),
    site.trusted && markButtons(hit.url, marks.get(hit.url), stored));
}

function searchBox(values) {
  const input = h("input", {
    type: "search",
    value: values.q ?? "",
    placeholder: t('Words, "a phrase", -excluded, site:example.org'),
    "aria-label": t("Search"),
    "data-key": "query",
    autofocus: !values.q && !isNarrow() && !history.state?.scroll && "",
  });
  function submit(event) {
    event.preventDefault();
    go(route("search", { ...values, q: input.value, page: "" }));
  }
  return h("form.search", { role: "search", submit }, input, h("button.primary", {}, t("Search")));
}

function sorter(values) {
  const orders = { "": t("By relevance"), date: t("Newest first"), oldest: t("Oldest first") };
  const option = ([value, label]) => h("option", { value, selected: value === (values.sort ?? "") && "" }, label);
  const change = (event) => go(route("search", { ...values, sort: event.target.value, page: "" }));
  return h("select", { change, "aria-label": t("Order"), "data-key": "sort" }, Object.entries(orders).map(option));
}

function download(values) {
  const address = (format) => `api/export?${parameters({ ...values, page: "", format })}`;
  const link = h("a.button", { href: address(FORMATS[0]), download: "" }, t("Download"));
  const change = (event) => link.setAttribute("href", address(event.target.value));
  const formats = h("select", { change }, FORMATS.map((format) => h("option", {}, format)));
  return panel(t("All these results"), h("div.stack", {}, field(t("Format"), formats), link));
}

function pager(values, page, last) {
  const turn = (to, label) => to >= 1 && to <= last && h("a", { href: route("search", { ...values, page: to }) }, label);
  const place = h("span.soft", {}, t("Page {} of {}", page, last));
  return last > 1 && h("div.row.pager", {}, turn(page - 1, t("Previous")), place, turn(page + 1, t("Next")));
}

async function marksByUrl() {
  const { marks } = site.trusted ? await api("marks") : { marks: [] };
  return new Map(marks.map((mark) => [mark.url, mark.on_topic]));
}

export async function search({ values, show, signal }) {
  const page = Math.min(Math.max(1, parseInt(values.page) || 1), DEEPEST);
  show.above = [h("h1.unseen", {}, values.q || t("Search")), searchBox(values), chips(values)];
  const asking = api(`search?${parameters({ ...values, limit: PER_PAGE, offset: (page - 1) * PER_PAGE })}`);
  const [found, marks] = await Promise.all([asking, marksByUrl()]);
  const last = Math.max(1, Math.ceil(found.total / PER_PAGE));
  if (signal.aborted) return;
  if (Object.keys(found.typed).length) { // typed filters join the others, in the address
    const excluded = [values.not_site, found.typed.not_site].filter(Boolean).join(",");
    return go(route("search", { ...values, ...found.typed, not_site: excluded, q: found.words }), { replace: true });
  }
  if (page > last) return go(route("search", { ...values, page: last }), { replace: true });

  const partial = found.partial && ` · ${t("No page has all the words; these have some.")}`;
  const nothing = values.q || activeFilters(values).length
    ? notice(t("No page matches"), t("Try fewer words, or remove a filter."))
    : notice(t("Nothing has been kept yet"), t("On-topic pages appear here as they are crawled."));
  const hits = [
    h("div.spread", {}, h("span.soft.total", { role: "status" }, t("Results: {}", found.total), partial), sorter(values)),
    found.hits.map((hit) => result(hit, values.q, marks)),
    pager(values, page, last),
  ];
  const side = sidebar(t("Filters"), facets(values, found), site.trusted && found.total > 0 && download(values));
  show(h("div.columns", {}, side, h("div.stack", {}, found.total ? hits : nothing)));
}
