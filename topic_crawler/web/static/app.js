// Chooses the view from the address's fragment, and keeps the reader's place in each.
import { api, site } from "./api.js";
import { crawl } from "./crawl.js";
import { marks } from "./marks.js";
import { page } from "./page.js";
import { failure, h } from "./parts.js";
import { review } from "./review.js";
import { search } from "./search.js";
import { signin, signOut, takeToken } from "./signin.js";
import { topic } from "./topic.js";
import { language, switchLanguage, t } from "./words.js";

const VIEWS = { search, page, crawl, review, marks, topic, signin };
const OPEN_TO_ALL = ["search", "signin"];
const TAB_OF = { page: "search", marks: "review", topic: "review" };
const SLOW = 400; // milliseconds, after which a view is said to be loading
const main = document.querySelector("main");
let current = new AbortController();

function frame(view) {
  const tabs = { search: t("Search"), crawl: t("Crawl"), review: t("Review") };
  const link = ([name, label]) =>
    h("a", { href: `#${name}`, "aria-current": name === (TAB_OF[view] ?? view) && "page" }, label);
  document.querySelector("nav").replaceChildren(...(site.trusted ? Object.entries(tabs).map(link) : []));

  const other = language === "zh" ? ["en", "English"] : ["zh", "中文"];
  const parts = [h("button.plain", { lang: other[0], click: switchLanguage }, other[1])];
  if (site.has_token && site.trusted) parts.push(h("button.plain", { click: signOut }, t("Sign out")));
  if (site.has_token && !site.trusted) parts.push(h("a", { href: "#signin" }, t("Sign in")));
  document.querySelector("footer").replaceChildren(...parts);
}

async function navigate() {
  current.abort();
  const { signal } = (current = new AbortController());
  const place = history.state?.scroll ?? 0;
  let isFirst = true;

  /** A view may set `show.above` to something that stays, also over an error. */
  function show(content) {
    clearTimeout(waiting);
    if (signal.aborted) return;
    const focused = document.activeElement.dataset.key;
    main.replaceChildren(...[show.above, content].flat().filter(Boolean));
    const title = main.querySelector("h1")?.textContent;
    document.title = title ? `${title} · topic-crawler` : "topic-crawler";
    const again = [...main.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused);
    if (again || isFirst) (again ?? main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
    if (isFirst) scrollTo(0, place);
    isFirst = false;
  }

  const waiting = setTimeout(() => main.replaceChildren(h("div.notice", {}, t("Loading…"))), SLOW);
  signal.onabort = () => clearTimeout(waiting);
  try {
    const refusal = await takeToken();
    Object.assign(site, await api("about"));
    const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
    let name = Object.hasOwn(VIEWS, asked) ? asked : "search";
    if (refusal || !(site.trusted || OPEN_TO_ALL.includes(name))) name = "signin";
    frame(name);
    const values = Object.fromEntries(new URLSearchParams(query));
    await VIEWS[name]({ values, show, signal, refusal });
  } catch (error) {
    show(failure(error, navigate));
  }
}

function keepPlace() {
  history.replaceState({ scroll: scrollY }, "");
}

document.documentElement.lang = language;
history.scrollRestoration = "manual";
addEventListener("click", keepPlace, { capture: true });
addEventListener("scrollend", keepPlace);
addEventListener("beforeunload", keepPlace);
addEventListener("hashchange", navigate);
navigate();
