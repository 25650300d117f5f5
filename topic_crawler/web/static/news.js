// The pages that have lately come in or changed, by day.
import { api, parameters } from "./api.js";
import { chips } from "./filters.js";
import { hitCard, marksByUrl, withOwnDescriptions } from "./hit.js";
import { h, notice } from "./parts.js";
import { searchBox } from "./searchbox.js";
import { language, t } from "./words.js";

export const feedLink = (values) =>
  h("a.soft.follow", { href: ["feed.atom", parameters({ ...values, page: "", sort: "", all: "" })].filter(Boolean).join("?") }, t("Follow in a feed reader"));

function edit(hit) {
  const lines = [...(hit.removed ?? []).map((line) => h("p", {}, h("del", {}, line))), ...(hit.added ?? []).map((line) => h("p", {}, h("ins", {}, line)))];
  const label = h("span.chip", {}, t("Changed"));
  return hit.change === "changed" && (lines.length ? h("details", {}, h("summary", {}, label), lines) : label);
}

export async function news({ values, show }) {
  show.above = [h("div.spread", {}, h("h1", {}, t("What is new")), feedLink(values)), searchBox(values, "new"), chips(values)];
  const [{ hits }, marks] = await Promise.all([api(`new?${parameters(values)}`), marksByUrl()]);
  const day = (hit) => hit && new Date(hit.at).toLocaleDateString(language, { dateStyle: "long" });
  const cards = withOwnDescriptions(hits).map((hit, place) => [day(hit) !== day(hits[place - 1]) && h("h2.day", {}, day(hit)), hitCard(hit, values.q, marks, edit(hit))]);
  show(hits.length ? h("div.stack", {}, cards) : notice(t("Nothing is new"), t("Pages appear here as they come in or change.")));
}
