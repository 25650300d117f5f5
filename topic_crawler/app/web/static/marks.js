// Every mark, each of which can be changed or taken back.
import { api } from "./api.js";
import { markButtons, reviewTabs } from "./marking.js";
import { h, inside, notice, pageOf, pager, readable } from "./parts.js";
import { t } from "./words.js";

const PER_PAGE = 50;

export async function marks({ values, show }) {
  const all = (await api("marks")).marks;
  const start = (pageOf(values) - 1) * PER_PAGE;
  const row = (mark) =>
    h("article.card", {},
      h("h2", {}, inside(mark.url, mark.title)),
      h("div.soft.address", {}, readable(mark.url)),
      markButtons(mark.url, mark.on_topic));
  show(h("div.stack.review", {},
    reviewTabs("marks"),
    h("h1", {}, t("All marks")),
    all.length ? [all.slice(start, start + PER_PAGE).map(row), pager("marks", values, Math.ceil(all.length / PER_PAGE))] : notice(t("No page is marked yet"), t("Mark doubtful pages, or any hit of a search."))));
}
