// The owner's long lists: the first rows in a panel, and all of them a page at a time.
import { api, parameters, route } from "./api.js";
import { h, inside, number, pageOf, pager, pairs, panel, readable, signals } from "./parts.js";
import { language, t } from "./words.js";

const PER_PAGE = 50;
export const time = (iso) => new Date(iso).toLocaleString(language);
const remark = (text) => h("div.soft", {}, text);
const counts = (...all) => all.map((count) => number(count)).join(" / ");
const ranked = (row) => [inside(row.url, row.title), row.score.toFixed(2)];
const named = (row) => [inside(row.url, row.title), ""];

/** Each has a title, makes the cells of a row, and may say what its figures are. */
const LISTS = {
  sites: [t("The seeds' sites"), (row) => [[row.site, remark(t(`site: ${row.state}`))], counts(row.kept, row.pages, row.waiting)], t("kept / pages / waiting")],
  paused: [t("Paused hosts"), (row) => [[row.host, remark(t("until {}", time(row.until)))], t(row.reason)]],
  failed: [t("Failed URLs"), (row) => [inside(row.url), t(row.reason)]],
  waiting: [t("Best waiting links"), (row) => [[inside(row.url, row.anchor), signals(row.signals)], row.score.toFixed(2)]],
  hosts: [t("Hosts"), (row) => [row.host, counts(row.on_topic, row.pages)], t("on topic / pages")],
  templates: [t("Templates"), (row) => [[inside(row.example), remark([t(`kind: ${row.kind}`), row.selector].filter(Boolean).join(" · "))], number(row.pages)]],
  hubs: [t("Top hubs"), ranked],
  authorities: [t("Top authorities"), ranked],
  whole: [t("Taken whole"), (row) => [readable(row.folder), ""]],
  in: [t("Came in"), named],
  out: [t("Went out"), named],
};

export const wholeList = (name) => h("a.whole-list", { href: route("list", { name }), "data-key": `list ${name}` }, t("The whole list"));

function table(name, rows) {
  const [, cells, legend] = LISTS[name];
  return [pairs(rows.map(cells)), legend && remark(legend)];
}

/** Wherever there may be more than it shows, it links to them. */
export function listPanel(name, rows, most, mayHaveMore = rows.length > most) {
  return panel(LISTS[name][0], table(name, rows.slice(0, most)), mayHaveMore && wholeList(name));
}

export async function list({ values, show }) {
  const page = pageOf(values);
  const found = await api(`rows?${parameters({ name: values.name, limit: PER_PAGE, offset: (page - 1) * PER_PAGE })}`);
  show(h("div.stack.review", {},
    h("h1", {}, LISTS[values.name][0]),
    h("div.card", {}, table(values.name, found.rows)),
    pager("list", values, found.has_more ? null : page)));
}
