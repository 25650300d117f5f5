// Chooses the view from the address's fragment, and keeps the reader's place in each.
import { api, site } from "./api.js";
import { crawl } from "./crawl.js";
import { list } from "./lists.js";
import { marks } from "./marks.js";
import { news } from "./news.js";
import { page } from "./page.js";
import { failure, h } from "./parts.js";
import { review } from "./review.js";
import { search, searchHead } from "./search.js";
import { otherTabs, signin, signOut, takeToken } from "./signin.js";
import { topic } from "./topic.js";
import { language, switchLanguage, t } from "./words.js";

const VIEWS = { search, new: news, page, crawl, list, review, marks, topic, signin };
const OPEN_TO_ALL = ["search", "new", "signin"];
const TAB_OF = { page: "search", list: "crawl", marks: "review", topic: "review" };
const SLOW = 400; // milliseconds, after which a view is said to be loading
const main = document.querySelector("main");
const queryBox = () => main.querySelector("[type=search]");
let current = new AbortController();
let shown; // the fragment of the view that is on the screen

function frame(view) {
  const owners = site.trusted ? { crawl: t("Crawl"), review: t("Review") } : {};
  const tabs = { search: t("Search"), new: t("New"), ...owners };
  const link = ([name, label]) =>
    h("a", { href: `#${name}`, "aria-current": name === (TAB_OF[view] ?? view) && "page" }, label);
  document.querySelector("nav").replaceChildren(...Object.entries(tabs).map(link));
  document.querySelector(".brand span").textContent = site.title;

  const other = language === "zh" ? ["en", "English"] : ["zh", "中文"];
  const parts = [h("button.plain", { lang: other[0], click: switchLanguage }, other[1])];
  if (site.trusted) parts.push(h("button.plain", { click: signOut }, t("Sign out")));
  if (!site.trusted) parts.push(h("a", { href: "#signin" }, t("Sign in")));
  document.querySelector(".account").replaceChildren(...parts);
}

async function navigate() {
  current.abort();
  const { signal } = (current = new AbortController());
  const place = history.state?.scroll ?? 0;
  const submitted = queryBox()?.value;
  let isFirst = true;

  /** What stays is not taken out and put back, which would end the typing in it. */
  function draw(content) {
    const above = [show.above].flat().filter(Boolean);
    if (!above[0]?.isConnected) {
      const typed = document.activeElement === queryBox() ? queryBox().value : submitted;
      main.replaceChildren(...above);
      if (typed !== submitted && queryBox()) { // the next query, begun while this view loaded
        queryBox().value = typed;
        queryBox().focus({ preventScroll: true });
      }
    }
    while (main.childNodes.length > above.length) main.lastChild.remove();
    main.append(...[content].flat().filter(Boolean));
  }

  /** A view may set `show.above` to something that stays, also over an error. */
  function show(content) {
    clearTimeout(waiting);
    if (signal.aborted) return;
    const focused = document.activeElement.dataset.key;
    draw(content);
    const title = main.querySelector("h1")?.textContent;
    document.title = title && title !== site.title ? `${title} · ${site.title}` : site.title;
    const again = [...main.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused);
    if (again || isFirst) (again ?? main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
    if (isFirst) scrollTo(0, place);
    shown = location.hash;
    isFirst = false;
  }

  const waiting = setTimeout(() => draw(h("div.notice", {}, t("Loading…"))), SLOW);
  signal.onabort = () => clearTimeout(waiting);
  try {
    const refusal = await takeToken();
    const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
    let name = Object.hasOwn(VIEWS, asked) ? asked : "search";
    const values = Object.fromEntries(new URLSearchParams(query));
    if (name === "search") show.above = searchHead(values);
    Object.assign(site, await api("about"));
    if (refusal) show.above = null;
    if (refusal || !(site.trusted || OPEN_TO_ALL.includes(name))) name = "signin";
    frame(name);
    await VIEWS[name]({ values, show, signal, refusal });
  } catch (error) {
    show(failure(error, navigate));
  }
}

/** A scroll may end after a link has changed the address, and before the new view is drawn. */
function keepPlace() {
  if (location.hash === shown) history.replaceState({ scroll: scrollY }, "");
}

document.documentElement.lang = language;
history.scrollRestoration = "manual";
addEventListener("click", keepPlace, { capture: true });
addEventListener("scrollend", keepPlace);
addEventListener("beforeunload", keepPlace);
addEventListener("hashchange", navigate);
otherTabs.onmessage = navigate;
if (location.search) history.replaceState(null, "", `${location.pathname}#search${location.search}`); // from OpenSearch
navigate();
