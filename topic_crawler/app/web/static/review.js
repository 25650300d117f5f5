// Marking the pages that the classifier is least sure of, one key each.
import { api, parameters } from "./api.js";
import { effectPlace, reviewTabs, showEffect, steps } from "./marking.js";
import { formatted } from "./page.js";
import { h, notice, outside } from "./parts.js";
import { t } from "./words.js";

const TO_SEE = 350; // milliseconds for which a new page cannot be marked, as it has not been read

async function nextUrl() {
  const skipped = steps.read().filter((step) => step.skipped).map((step) => step.url);
  const { pages } = await api(`review?limit=${new Set(skipped).size + 1}`);
  // Once all others are marked, the skipped pages come round again, in turn.
  return pages.map((page) => page.url).sort((one, other) => skipped.lastIndexOf(one) - skipped.lastIndexOf(other))[0];
}

/** Does what the key says. After an undo, returns the URL to show again. */
async function act(key, url) {
  const done = steps.read();
  if (key === "u") {
    const step = done.pop();
    if (!step.skipped) await api("marks", { url: step.url, on_topic: step.previous });
    steps.write(done);
    return step.url;
  }
  const step = key === "s" ? { skipped: true } : await api("marks", { url, on_topic: key === "y" });
  steps.write([...done, { url, skipped: step.skipped, previous: step.previous }]);
}

function card(stored) {
  if (!stored) return notice(t("Nothing is left to review"), t("New pages appear here as they are crawled."));
  return h("article.card", {},
    h("h2.title", { lang: stored.lang }, stored.title || stored.url),
    h("div.soft.address", {}, `${t("Relevance")} ${stored.relevance.toFixed(2)} · `, outside(stored.url)),
    formatted(stored));
}

export async function review({ show, signal }) {
  const effect = effectPlace();
  let press = () => {};
  addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && !event.repeat) press(event.key.toLowerCase());
  }, { signal });
  showEffect(effect);

  for (let again, last; !signal.aborted; ) {
    const url = again ?? (await nextUrl());
    const stored = url && (await api(`page?${parameters({ url })}`)).page;
    const keys = [...(stored ? ["y", "n", "s"] : []), ...(steps.read().length ? ["u"] : [])];
    const button = (name, key, label) =>
      h(name, { click: () => press(key), disabled: !keys.includes(key), "data-key": key }, label, h("kbd", {}, key.toUpperCase()));
    const verdicts = h("div.verdicts", {},
      button("button.primary", "y", t("On topic")),
      button("button.no", "n", t("Off topic")),
      button("button", "s", t("Skip")),
      button("button", "u", t("Undo")));
    show(h("div.stack.review", {},
      reviewTabs("review"),
      h("h1", {}, t("Is this page on topic?")),
      effect,
      card(stored),
      verdicts));
    if (last) scrollTo(0, 0);

    const shown = performance.now();
    const isSlip = (key) => key === last && key !== "u" && performance.now() - shown < TO_SEE;
    last = await new Promise((choose) => {
      press = (key) => keys.includes(key) && !isSlip(key) && choose(key);
    });
    // They keep the focus, which a disabled button would lose.
    for (const each of verdicts.children) each.setAttribute("aria-disabled", true);
    verdicts.append(h("span.saving", { role: "status" }, last === "s" ? t("Loading…") : t("Saving…")));
    again = await act(last, url);
    showEffect(effect);
  }
}
