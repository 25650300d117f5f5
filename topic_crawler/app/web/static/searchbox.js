// The search box, with suggestions that wait until an input method has finished.
import { api, go, parameters, route } from "./api.js";
import { h, isNarrow } from "./parts.js";
import { t } from "./words.js";

const PAUSE = 120; // milliseconds without a key, before suggestions are asked for

export function searchBox(values, view = "search") {
  const list = h("ul.suggestions", { id: "suggestions", role: "listbox", "aria-label": t("Suggestions"), hidden: "" });
  const input = h("input", {
    type: "search",
    value: values.q ?? "",
    placeholder: t('Words, "a phrase", -excluded, site:example.org'),
    autocomplete: "off",
    "aria-label": t("Search"),
    "aria-autocomplete": "list",
    "aria-controls": "suggestions",
    "data-key": "query",
    autofocus: !values.q && !isNarrow() && !history.state?.scroll && "",
    input: (event) => (event.isComposing ? offer([]) : ask()),
    compositionend: ask,
    blur: () => offer([]),
    keydown,
  });
  let timer;
  let chosen = -1;

  const run = (q) => go(route(view, { ...values, q, page: "", exact: "" }));

  function offer(texts) {
    clearTimeout(timer);
    const option = (text, place) =>
      h("li", { id: `suggestion-${place}`, role: "option", mousedown: (event) => event.preventDefault(), click: () => run(text) }, text);
    list.replaceChildren(...texts.map(option));
    list.hidden = !texts.length;
    choose(-1);
  }

  function choose(place) {
    chosen = place;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === place));
    if (place < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[place].id);
  }

  function ask() {
    clearTimeout(timer);
    const q = input.value;
    timer = setTimeout(async () => {
      const { suggestions } = await api(`suggest?${parameters({ q })}`).catch(() => ({ suggestions: [] }));
      if (input.value === q && document.activeElement === input) offer(suggestions);
    }, PAUSE);
  }

  function keydown(event) {
    if (event.isComposing || event.keyCode === 229 || list.hidden) return; // the keys are the input method's
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const places = list.children.length + 1;
    if (step) choose(((chosen + 1 + step + places) % places) - 1);
    else if (event.key === "Escape") offer([]);
    else return;
    event.preventDefault();
  }

  function submit(event) {
    event.preventDefault();
    const q = chosen < 0 ? input.value : list.children[chosen].textContent;
    offer([]);
    run(q);
  }

  return h("form.search", { role: "search", submit }, input, h("button.primary", {}, t("Search")), list);
}
