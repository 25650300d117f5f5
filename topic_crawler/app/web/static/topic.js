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

  const questions = h("div.stack");

  /** Resolves to the value of the button that the owner presses. */
  const ask = (question, answers) => new Promise((resolve) => {
    const button = ([label, value]) => h("button", { type: "button", click: () => resolve(value) }, label);
    questions.replaceChildren(h("p", { role: "alert" }, question), h("div.answers", {}, answers.map(button)));
  }).finally(() => questions.replaceChildren());

  async function save(words) {
    const found = await api("topic/check", words);
    const warning = t("No stored page has these words, so the collection may end up empty.");
    if (found.fits_no_page && !(await ask(warning, [[t("Save all the same"), true], [t("Cancel"), false]]))) {
      return t("The topic is as it was.");
    }
    const answers = [[t("Keep the marks"), "keep"], [t("Forget the marks"), "forget"]];
    const marks = found.marks ? await ask(t("Marks so far: {}. Do they count for the new topic?", found.marks), answers) : "keep";
    await api("topic", { ...words, marks });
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
      questions,
      effect),
    panel(t("Its strongest words"), strongest)));
}
