// Marking a page from any view, and showing what a mark or a new topic has changed.
import { api, site, sleep } from "./api.js";
import { wholeList } from "./lists.js";
import { complaint, h, inside } from "./parts.js";
import { t } from "./words.js";

const POLL = 150; // milliseconds
const REMEMBERED = 200;

/** What was done, the latest last: each a URL, and either a skip or the mark that it had before. */
export const steps = {
  read: () => JSON.parse(localStorage.getItem(`review ${site.crawl}`) ?? "[]"),
  write: (all) => localStorage.setItem(`review ${site.crawl}`, JSON.stringify(all.slice(-REMEMBERED))),
};

function summary({ marked, kept, effect }) {
  const side = (name, title, { count, pages }) => count > 0 && [
    h("strong", {}, title),
    h("ul", {}, pages.map((page) => h("li", {}, inside(page.url, page.title))), count > pages.length && h("li", {}, wholeList(name))),
  ];
  const total = t("Marked: {}. Kept now: {}.", marked, kept);
  if (!effect.in) return [total];
  const change = t("{} {}", total, t("Pages in: {}. Pages out: {}.", effect.in.count, effect.out.count));
  if (!effect.in.count && !effect.out.count) return [change];
  return [h("details", {}, h("summary", {}, change), side("in", t("Came in"), effect.in), side("out", t("Went out"), effect.out))];
}

/** Fills `place` with the effect of the latest change, once that has been worked out. */
export async function showEffect(place) {
  const turn = (place.turn = Symbol());
  try {
    for (;;) {
      const progress = await api("effect");
      if (place.turn !== turn) return;
      if (!progress.learning) return place.replaceChildren(...summary(progress));
      place.replaceChildren(t("Marked: {}. Working out what changes…", progress.marked));
      await sleep(POLL);
    }
  } catch (error) {
    place.replaceChildren(complaint(error));
  }
}

export const effectPlace = () => h("div.soft.effect", { role: "status" });

/** Two buttons. Pressing the one that is down takes the mark back. */
export function markButtons(url, mark, before) {
  const effect = effectPlace();
  const buttons = new Map([[true, t("On topic")], [false, t("Off topic")]].map(([verdict, label]) =>
    [verdict, h(verdict ? "button.small" : "button.small.no", { click: () => press(verdict) }, label)]));
  const draw = () => buttons.forEach((button, verdict) => button.setAttribute("aria-pressed", mark === verdict));

  async function press(verdict) {
    const wanted = mark === verdict ? null : verdict;
    effect.turn = null;
    effect.replaceChildren(t("Saving…"));
    try {
      const { previous } = await api("marks", { url, on_topic: wanted });
      steps.write([...steps.read(), { url, previous }]);
    } catch (error) {
      return effect.replaceChildren(complaint(error));
    }
    mark = wanted;
    draw();
    showEffect(effect);
  }

  draw();
  return h("div", {}, h("div.actions", {}, before, [...buttons.values()]), effect);
}

export function reviewTabs(current) {
  const tabs = { review: t("Doubtful pages"), marks: t("All marks"), topic: t("Topic") };
  const link = ([view, label]) => h("a", { href: `#${view}`, "aria-current": view === current && "page" }, label);
  return h("nav.tabs", { "aria-label": t("Review") }, Object.entries(tabs).map(link));
}
