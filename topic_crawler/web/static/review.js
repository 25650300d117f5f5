// Marking the pages that the classifier is least sure of, one key each.
import { api, h, notice, outside, paragraphs } from "./parts.js";
import { t } from "./words.js";

export async function review(_, show, signal) {
  const skipped = [];
  const marked = [];
  let press = () => {};
  addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && !event.repeat) press(event.key.toLowerCase());
  }, { signal });

  for (let undone; !signal.aborted; ) {
    const queue = await api(`review?limit=${skipped.length + 1}`);
    const page = undone ?? queue.pages.find((each) => !skipped.includes(each.url));
    const keys = [...(page ? ["y", "n", "s"] : []), ...(marked.length ? ["u"] : [])];
    const button = (name, key, label) =>
      h(name, { click: () => press(key), disabled: !keys.includes(key) }, t(label), h("kbd", {}, key.toUpperCase()));
    show(h("div.stack.review", {},
      h("div", {}, h("h1", {}, t("Is this page on topic?")), h("div.soft", {}, t("The classifier is least sure of this one. Each mark teaches it."))),
      page
        ? h("article.card", {}, h("h1", {}, page.title || page.url),
            h("div.soft", {}, outside(page.url), ` · ${t("Relevance")} ${page.relevance.toFixed(2)}`), paragraphs(page))
        : notice("Nothing is left to review", "New pages appear here as they are crawled."),
      h("div.row", {}, button("button.primary", "y", "On topic"), button("button.no", "n", "Off topic"), button("button", "s", "Skip"), button("button", "u", "Undo")),
      h("div.row.soft", { role: "status" }, t("Marked: {}. On topic now: {}.", queue.marked, queue.on_topic))));

    const key = await new Promise((choose) => { press = (pressed) => keys.includes(pressed) && choose(pressed); });
    undone = key === "u" ? marked.pop() : undefined;
    if (undone) await api("marks", { url: undone.url, on_topic: null });
    else if (key === "s") skipped.push(page.url);
    else {
      await api("marks", { url: page.url, on_topic: key === "y" });
      marked.push(page);
    }
  }
}
