// One hit, as search and the view of what is new show it.
import { api, route, site } from "./api.js";
import { markButtons } from "./marking.js";
import { deweyName, h, outside, readable } from "./parts.js";
import { t } from "./words.js";

const SHORT = 60; // bytes
const FACTS = 6; // on a hit

const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most).join("")}…` : text);

function highlighted(text, spans) {
  const characters = [...text]; // the server counts code points
  const edges = [0, ...spans.flat(), characters.length];
  return edges.slice(1).map((end, place) => {
    const part = characters.slice(edges[place], end).join("");
    return place % 2 ? h("mark", {}, part) : part;
  });
}

/** A text fragment, by which a browser opens the page at the match. */
function jump(hit) {
  const [start] = hit.highlights[0] ?? [];
  if (start === undefined || !hit.snippet.startsWith("…") || hit.kind === "document") return false;
  const end = hit.highlights.findLast(([, last]) => last - start < 40)?.[1] ?? hit.highlights[0][1];
  const words = encodeURIComponent([...hit.snippet].slice(start, end).join("")).replaceAll("-", "%2D");
  return outside(`${hit.url}${hit.url.includes("#") ? "" : "#"}:~:text=${words}`, t("Go to the match"));
}

/** `values` are those of the search. */
export function hitCard(hit, { q, exact, all }, marks, ...more) {
  const facts = [
    hit.published ?? t("Undated"),
    hit.author,
    hit.kind !== "article" && t(`kind: ${hit.kind}`),
    hit.dewey && deweyName(hit.dewey),
    hit.duplicates.length && t("Duplicates: {}", hit.duplicates.length),
  ];
  const stated = Object.entries(hit.facts).filter(([, value]) => new TextEncoder().encode(value).length <= SHORT).slice(0, FACTS);
  const unstated = Object.keys(hit.facts).length - stated.length;
  const isDescribed = !hit.highlights.length && new TextEncoder().encode(hit.description ?? "").length > SHORT;
  const excerpt = isDescribed ? shortened(hit.description, 300) : highlighted(hit.snippet, hit.highlights);
  const stored = h("a", { href: route("page", { url: hit.url, q, exact, all }), "data-key": hit.url }, t("Stored text"));
  const toMatch = jump(hit);
  return h("article.card.hit", {},
    h("h2", { lang: hit.lang }, outside(hit.url, hit.title ? highlighted(hit.title, hit.title_highlights) : readable(hit.url))),
    h("div.soft.address", {}, readable(hit.url)),
    h("p", { lang: hit.lang }, excerpt),
    stated.length > 0 && h("div", { lang: hit.lang }, stated.map(([label, value]) => h("span.chip", {}, t("{}: {}", label, String(value)))),
      unstated > 0 && h("span.soft", {}, t("and {} more", unstated))),
    h("div.soft", {}, facts.filter(Boolean).join(" · "), toMatch && [" · ", toMatch]),
    more,
    site.trusted && markButtons(hit.url, marks.get(hit.url), stored));
}

export async function marksByUrl() {
  const { marks } = site.trusted ? await api("marks") : { marks: [] };
  return new Map(marks.map((mark) => [mark.url, mark.on_topic]));
}
