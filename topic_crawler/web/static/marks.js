// Every mark, each of which can be changed or taken back.
import { api } from "./api.js";
import { markButtons, reviewTabs } from "./marking.js";
import { h, inside, notice } from "./parts.js";
import { t } from "./words.js";

export async function marks({ show }) {
  const all = (await api("marks")).marks;
  const row = (mark) =>
    h("article.card", {},
      h("h2", {}, inside(mark.url, mark.title)),
      h("div.soft.address", {}, mark.url),
      markButtons(mark.url, mark.on_topic));
  show(h("div.stack.review", {},
    reviewTabs("marks"),
    h("h1", {}, t("All marks")),
    all.length ? all.map(row) : notice(t("No page is marked yet"), t("Mark doubtful pages, or any hit of a search."))));
}
