// The site's own words, in the language that the reader chose, or else in the browser's.
import chinese from "./chinese.js";

const preferred = [localStorage.language, ...navigator.languages].find((tag) => /^(zh|en)\b/i.test(tag));
export const language = /^zh/i.test(preferred) ? "zh" : "en";

export function switchLanguage() {
  localStorage.language = language === "zh" ? "en" : "zh";
  location.reload();
}

/** A key such as "kind: list" tells a word from its other uses; in English it is "List". */
export function t(english, ...values) {
  const plain = english.replace(/^(?:kind|state|site): (.)/, (_, first) => first.toUpperCase());
  const text = (language === "zh" && chinese[english]) || plain;
  return text.replace(/\{\}/g, () => values.shift().toLocaleString(language));
}

/** One of the server's sentences, which may have values in it. */
export function inWords(sentence) {
  if (language === "en") return sentence;
  for (const english of Object.keys(chinese).filter((key) => /[a-z]{3}/.test(key))) {
    const pattern = english.split("{}").map((part) => part.replace(/[^\w\s]/g, "\\$&")).join("(.*)");
    const found = sentence.match(`^${pattern}$`);
    if (found) return t(english, ...found.slice(1));
  }
  return `${t("The server could not do that.")}（${sentence}）`;
}

export function languageName(code) {
  try {
    return new Intl.DisplayNames([language], { type: "language" }).of(code);
  } catch {
    return code; // it was typed, and is no language tag
  }
}
