// Chooses the view from the address's fragment.
import { crawl } from "./crawl.js";
import { api, failure, h, site } from "./parts.js";
import { review } from "./review.js";
import { page, search } from "./search.js";
import { language, t } from "./words.js";

const VIEWS = { search, page, crawl, review };
const main = document.querySelector("main");
let current = new AbortController();

async function navigate() {
  if (location.hash.startsWith("#token=")) {
    sessionStorage.token = decodeURIComponent(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#search");
  }
  current.abort();
  const { signal } = (current = new AbortController());
  const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  const name = Object.hasOwn(VIEWS, asked) ? asked : "search";
  // A view may set `show.above` to something that stays, also over an error.
  const show = (content) => {
    clearTimeout(waiting);
    if (!signal.aborted) main.replaceChildren(...[show.above, content].filter(Boolean));
  };
  const waiting = setTimeout(() => show(h("div.notice", {}, t("Loading…"))), 400);
  try {
    Object.assign(site, await api("about"));
    const tabs = site.trusted ? { search: "Search", crawl: "Crawl", review: "Review" } : { search: "Search" };
    document.querySelector("nav").replaceChildren(...Object.entries(tabs).map(([view, label]) =>
      h("a", { href: `#${view}`, "aria-current": view === name && "page" }, t(label))));
    scrollTo(0, 0);
    await VIEWS[name](Object.fromEntries(new URLSearchParams(query)), show, signal);
  } catch (error) {
    show(failure(error, navigate));
  }
}

document.documentElement.lang = language;
addEventListener("hashchange", navigate);
navigate();
