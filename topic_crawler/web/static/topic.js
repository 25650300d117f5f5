// Changing the topic's words, after which every stored page is judged again.
import { api } from "./api.js";
import { effectPlace, reviewTabs, showEffect } from "./marking.js";
import { field, form, h, panel } from "./parts.js";
import { t } from "./words.js";

export async function topic({ show }) {
  const now = await api("topic");
  const effect = effectPlace();
  const strongest = h("div");
  const showWords = (words) => strongest.replaceChildren(...words.map((word) => h("span.chip", {}, word)));

  async function save(words) {
    await api("topic", words);
    await showEffect(effect);
    showWords((await api("topic")).strongest);
  }

  showWords(now.strongest);
  show(h("div.stack.review", {},
    reviewTabs("topic"),
    h("h1", {}, t("Topic")),
    h("div.card", {},
      form("form.stack", save,
        field(t("Keywords, with commas between"), h("input", { name: "keywords", value: now.keywords.join(", ") })),
        field(t("The topic in a sentence"), h("textarea", { name: "about", rows: 3 }, now.about)),
        field(t("What is not wanted"), h("input", { name: "not_about", value: now.not_about })),
        h("div", {}, h("button.primary", {}, t("Save, and judge all pages again")))),
      effect),
    panel(t("Its strongest words"), strongest)));
}
