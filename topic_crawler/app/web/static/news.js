// The pages that have lately come in, changed or left, by day.
import { api, parameters } from "./api.js";
import { chips } from "./filters.js";
import { hitCard, marksByUrl } from "./hit.js";
import { h, notice, outside, pageOf, pager, readable } from "./parts.js";
import { searchBox } from "./searchbox.js";
import { language, t } from "./words.js";

const PER_PAGE = 50;

export const feedLink = (values) =>
  h("a.soft.follow", { href: ["feed.atom", parameters({ ...values, page: "", sort: "", all: "", all_facets: "" })].filter(Boolean).join("?") }, t("Follow in a feed reader"));

/** What happened and when, and for the owner what an edit changed. */
function event(hit) {
  const name = { new: t("Newly kept"), changed: t("Changed"), gone: t("Left") }[hit.change];
  const time = new Date(hit.at).toLocaleTimeString(language, { timeStyle: "short" });
  const label = [h("span.chip", {}, name), h("span.soft", {}, [time, hit.reason && t(hit.reason)].filter(Boolean).join(" · "))];
  const lines = [
    ...Object.entries(hit.edited ?? {}).map(([fact, values]) => h("p", {}, t("{}: {}", fact, `${values.old} → ${values.new}`))),
    ...(hit.removed ?? []).map((line) => h("p", {}, h("del", {}, line))),
    ...(hit.added ?? []).map((line) => h("p", {}, h("ins", {}, line))),
  ];
  return lines.length ? h("details.event", {}, h("summary", {}, label), lines) : h("div.event", {}, label);
}

function leaver(hit) {
  const address = readable(hit.url);
  return h("article.card.hit.gone", {}, h("h2", {}, outside(hit.url, hit.title || address)), h("div.soft.address", {}, address), event(hit));
}

export async function news({ values, show }) {
  show.above = [h("div.spread", {}, h("h1", {}, t("What is new")), feedLink(values)), searchBox(values, "new"), chips(values, "new")];
  const asked = { ...values, gone: 1, limit: PER_PAGE, offset: (pageOf(values) - 1) * PER_PAGE };
  const [{ hits, total }, marks] = await Promise.all([api(`new?${parameters(asked)}`), marksByUrl()]);
  const day = (hit) => hit && new Date(hit.at).toLocaleDateString(language, { dateStyle: "long" });
  const card = (hit) => (hit.change === "gone" ? leaver(hit) : hitCard(hit, values, marks, event(hit)));
  const cards = hits.map((hit, place) => [day(hit) !== day(hits[place - 1]) && h("h2.day", {}, day(hit)), card(hit)]);
  const turns = pager("new", values, Math.ceil(total / PER_PAGE));
  show(total ? h("div.stack", {}, cards, turns) : notice(t("Nothing is new"), t("Pages appear here as they come in or change.")));
}
