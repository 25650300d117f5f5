// The live view of a crawl.
import { api, fill, h, inside, pairs, panel, signals } from "./parts.js";
import { language, t } from "./words.js";

const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const number = (value) => value.toLocaleString(language);

function curve(points, pages) {
  const [left, top, width, height] = [38, 8, 430, 190];
  const y = (share) => top + height * (1 - share);
  const line = points.map((point) => `${left + (width * point.pages) / pages},${y(point.on_topic / point.pages)}`);
  return svg("svg", { class: "curve", viewBox: "0 0 480 226", role: "img", "aria-label": t("Harvest rate") },
    [0, 0.25, 0.5, 0.75, 1].map((share) => [
      svg("path", { d: `M${left} ${y(share)}h${width}` }),
      svg("text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, `${share * 100}%`),
    ]),
    svg("polyline", { points: line.join(" ") }),
    svg("text", { x: left, y: 218 }, "0"),
    svg("text", { x: left + width / 2, y: 218, "text-anchor": "middle" }, t("pages fetched")),
    svg("text", { x: left + width, y: 218, "text-anchor": "end" }, number(pages)));
}

function view(status) {
  const figures = [
    ["Pages", number(status.pages)],
    ["On topic", number(status.on_topic)],
    ["Harvest rate", `${Math.round(status.harvest * 100)}%`],
    ["Waiting", number(status.states.queued)],
    ["Pages a second", status.pages_per_second.toFixed(1)],
  ];
  const ranked = (rows) => pairs(rows.map((row) => [inside(row.url, row.title), row.score.toFixed(2)]));
  const drops = status.reasons.filter((row) => row.reason !== "on topic" && row.state !== "queued");
  return h("div.stack", {},
    h("div", {}, h("h1", {}, t(status.running ? "Running" : "Stopped")), status.topic.map((word) => h("span.chip", {}, word))),
    h("div.figures", {}, figures.map(([name, value]) => h("div.card", {}, h("span.soft", {}, t(name)), h("strong", {}, value)))),
    h("div.panels", {},
      panel("Harvest rate", curve(status.curve, status.pages)),
      panel("Best waiting links", pairs(status.waiting.slice(0, 4).map((link) => [[inside(link.url, link.anchor), signals(link.signals)], link.score.toFixed(2)]))),
      panel("Hosts", pairs(status.hosts.map((row) => [row.host, `${number(row.on_topic)} / ${number(row.pages)}`])), h("div.soft", {}, t("on topic / pages"))),
      panel("Why URLs were dropped", pairs(drops.map((row) => [t(row.reason), number(row.count)]))),
      panel("Top hubs", ranked(status.hubs)),
      panel("Top authorities", ranked(status.authorities)),
      status.paused.length > 0 && panel("Paused hosts", pairs(status.paused.map((row) => [row.host, t(row.reason)])))));
}

export async function crawl(_, show, signal) {
  for (let last = ""; !signal.aborted; ) {
    const began = performance.now();
    const status = await api("status");
    if (JSON.stringify(status) !== last) show(view(status));
    last = JSON.stringify(status);
    // A large crawl takes longer to sum up, and is asked less often.
    await new Promise((wake) => setTimeout(wake, 1000 + 5 * (performance.now() - began)));
  }
}
