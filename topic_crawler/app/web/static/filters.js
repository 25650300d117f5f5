// The filters of a search, which live in the address: as removable chips, facets and a date range.
import { go, route } from "./api.js";
import { deweyName, field, form, h, number, panel } from "./parts.js";
import { languageName, t } from "./words.js";

const same = (value) => value;
const dated = (period) => (period === "undated" ? t("Undated") : period);
const MATCHED = {
  site: [t("Site"), same],
  kind: [t("Kind"), (kind) => t(`kind: ${kind}`)],
  lang: [t("Language"), languageName],
  dewey: [t("Dewey class"), deweyName],
  date: [t("Date"), dated],
  published: [t("Published"), dated],
};
const excluded = ([name, [title, label]]) => [`not_${name}`, [t("{}, other than", title), label]];
const FILTERS = {
  ...MATCHED,
  after: [t("From"), same],
  before: [t("To"), same],
  ...Object.fromEntries(Object.entries(MATCHED).map(excluded)),
  all: [t("Pages"), () => t("off-topic ones too")],
};
const SHOWN = 6; // values of a facet, before "More"

const changed = (values, changes, view = "search") => route(view, { ...values, page: "", ...changes });
export const activeFilters = (values) => Object.keys(FILTERS).filter((name) => values[name]);

export function chips(values, view = "search") {
  const active = activeFilters(values);
  const chip = (name) => {
    const [title, label] = FILTERS[name];
    const text = t("{}: {}", title, values[name].split(",").map(label).join(t(", ")));
    return h("a.chip", { href: changed(values, { [name]: "" }, view), "aria-label": t("Remove the filter {}", text) }, `${text} ✕`);
  };
  const all = h("a.soft", { href: route(view, { q: values.q, sort: values.sort }) }, t("Remove all"));
  return active.length > 0 && h("div.chips", {}, active.map(chip), active.length > 1 && all);
}

function facet(values, name, counts, unlisted) {
  const [title, label] = FILTERS[name];
  const link = ([value, count]) =>
    h("a", { href: changed(values, { [name]: value }), "aria-current": values[name] === value && "true" },
      label(value), h("span.soft", {}, number(count)));
  const cut = counts.length > SHOWN + 2 ? SHOWN : counts.length;
  const rest = unlisted > 0 && h("a.soft", { href: route("search", { ...values, all_facets: 1 }) }, t("Show {} more", unlisted));
  const more = cut < counts.length && h("details", { open: Boolean(values.all_facets) }, h("summary.soft", {}, t("More")), counts.slice(cut).map(link), rest);
  return counts.length > 0 && panel(title, h("div.facet", {}, counts.slice(0, cut).map(link), more));
}

/** `between` has the first and the last day in full, which is all that a date field can hold. */
function range(values, between) {
  const input = (name) => field(FILTERS[name][0], h("input", { name, type: "date", value: between[name] }));
  const act = (days) => go(changed(values, days));
  return panel(t("Between dates"), form("form.stack", act, input("after"), input("before"), h("button", {}, t("Apply"))));
}

export function facets(values, found) {
  const counts = { ...found.facets, date: null, published: found.facets.date };
  const unlisted = { ...found.unlisted, published: found.unlisted.date };
  const names = Object.keys(FILTERS).filter((name) => counts[name]);
  return [...names.map((name) => facet(values, name, counts[name], unlisted[name])), range(values, found.between)];
}
