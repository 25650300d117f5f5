// The search view, and the view of one stored page.
import { api, deweyName, h, inside, notice, outside, pairs, panel, paragraphs, route, signals, site } from "./parts.js";
import { language, languageName, t } from "./words.js";

const PER_PAGE = 10;
const FACETS = [["site", "Site", (name) => name], ["dewey", "Dewey class", deweyName], ["lang", "Language", languageName]];

function highlighted(hit) {
  const characters = [...hit.snippet]; // the server counts code points
  const edges = [0, ...hit.highlights.flat(), characters.length];
  return edges.slice(1).map((end, place) => {
    const text = characters.slice(edges[place], end).join("");
    return place % 2 ? h("mark", {}, text) : text;
  });
}

function result(hit) {
  const facts = [hit.date, hit.dewey && deweyName(hit.dewey), hit.duplicates.length && t("Duplicates: {}", hit.duplicates.length)];
  return h("article.card.hit", {},
    h("h2", { lang: hit.lang }, outside(hit.url, hit.title || hit.url)),
    h("div.soft", {}, hit.url),
    h("p", { lang: hit.lang }, highlighted(hit)),
    h("div.soft", {}, facts.filter(Boolean).join(" · "), site.trusted && [" · ", inside(hit.url, t("Stored text"))]));
}

function facet(values, found, [name, title, label]) {
  const counts = found.facets[name]?.length ? found.facets[name] : values[name] ? [[values[name], 0]] : [];
  const links = counts.map(([value, count]) => {
    const chosen = values[name] === value;
    const href = route("search", { ...values, page: 1, [name]: chosen ? "" : value });
    return h("a", { href, "aria-current": chosen }, (chosen ? "✕ " : "") + label(value), h("span.soft", {}, count));
  });
  return links.length > 0 && h("section.card.facet", {}, h("h2", {}, t(title)), links);
}

export async function search(values, show) {
  const page = Math.max(1, parseInt(values.page) || 1);
  const hint = t('Words, "a phrase", -excluded, site:example.org');
  const input = h("input", { type: "search", value: values.q ?? "", placeholder: hint, "aria-label": t("Search") });
  const submit = (event) => {
    event.preventDefault();
    location.hash = route("search", { ...values, q: input.value, page: 1 });
  };
  const form = h("form", { role: "search", submit }, input, h("button.primary", {}, t("Search")));
  show.above = form;
  const found = await api(`search?${new URLSearchParams({ ...values, offset: (page - 1) * PER_PAGE })}`);
  const last = Math.ceil(found.total / PER_PAGE);
  const turn = (to, label) => to >= 1 && to <= last && h("a", { href: route("search", { ...values, page: to }) }, t(label));
  const asked = values.q || FACETS.some(([name]) => values[name]);
  const list = found.total
    ? [
        h("div.soft", {}, t("Results: {}", found.total), found.partial && ` · ${t("No page has all the words; these have some.")}`),
        found.hits.map(result),
        last > 1 && h("div.row.pager", {}, turn(page - 1, "Previous"), h("span.soft", {}, t("Page {} of {}", page, last)), turn(page + 1, "Next")),
      ]
    : asked
      ? notice("No page matches", "Try fewer words, or remove a filter.")
      : notice("Nothing has been kept yet", "On-topic pages appear here as they are crawled.");
  show(h("div.columns", {}, h("div.stack", {}, list), h("aside.stack", {}, FACETS.map((each) => facet(values, found, each)))));
  if (!values.q) input.focus();
}

export async function page(values, show) {
  const told = await api(`page?${new URLSearchParams(values)}`);
  const stored = told.page;
  const facts = [
    ["State", t(told.reason ?? told.state)],
    ["Relevance", stored?.relevance.toFixed(2)],
    ["Published", stored?.published],
    ["Fetched", stored && new Date(stored.fetched_at).toLocaleDateString(language)],
    ["Depth", String(told.depth)],
  ];
  const why = told.found_on && told.score !== null
    ? [
        h("div", {}, `${t("Linked from")} `, inside(told.found_on)),
        h("div", {}, told.anchors.map((anchor) => h("span.chip", {}, anchor))),
        h("div", {}, `${t("Priority")} ${told.score.toFixed(2)}`),
        signals(told.signals),
      ]
    : t("It is a seed.");
  show(h("div.columns", {},
    h("article.card", {},
      h("h1", {}, stored?.title || told.url), h("div.soft", {}, outside(told.url)),
      stored ? paragraphs(stored) : h("p.soft", {}, t("This URL has no stored page."))),
    h("aside.stack", {},
      panel("Details", pairs(facts.filter(([, value]) => value).map(([name, value]) => [t(name), value])),
        stored?.dewey && h("span.chip", {}, deweyName(stored.dewey))),
      panel("Why it was fetched", why),
      stored?.copies.length > 0 && panel("Duplicates", stored.copies.map((url) => h("div", {}, inside(url)))))));
}
