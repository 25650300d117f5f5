// The live view of a crawl, and the owner's ways to steer it.
import { api, site, sleep } from "./api.js";
import { listPanel, time, wholeList } from "./lists.js";
import { complaint, field, fill, form, h, number, pairs, panel, readable } from "./parts.js";
import { t } from "./words.js";

const ROWS = 8; // of a list in a panel
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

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

function heading({ state, topic, whole, advice }) {
  const why = state.why && [t(state.explanation), state.until && t("until {}", time(state.until))];
  return h(`div.card.state.${state.name}`, {},
    h("h1", {}, t(`state: ${state.name}`)),
    why && h("p.why", {}, why.filter(Boolean).join(t(", "))),
    state.at && h("p.soft", {}, t("at {}", time(state.at))),
    state.detail && h("p.soft", {}, t(state.detail.split(",")[0])),
    advice && h("p.why", {}, t(advice)),
    whole.length > 0 && h("p.soft", {}, t("Taken whole: {}", whole.slice(0, 5).map(readable).join(", ")), whole.length > 5 && [" … ", wholeList("whole")]),
    h("div", {}, topic.map((word) => h("span.chip", {}, word))));
}

const percent = (share) => `${Math.round(share * 100)}%`;

function coverage({ coverage, coverage_range: range, on_topic: found }) {
  if (coverage === null || !found) return ["–"];
  return [percent(coverage), range[0] < 1 && t("likely {} to {}", ...range.map(percent))];
}

function figures(status) {
  const all = [
    [t("Pages"), number(status.pages)],
    [t("Kept"), number(status.kept)],
    [t("Harvest rate"), percent(status.harvest), t("lately {}", percent(status.recent_harvest))],
    [t("Coverage"), ...coverage(status)],
    [t("Waiting"), number(status.states.queued)],
    [t("Failed"), number(status.states.failed)],
    [t("Pages a second"), status.pages_per_second.toFixed(1)],
  ];
  return h("div.figures", {}, all.map(([name, value, remark]) =>
    h("div.card", {}, h("span.soft", {}, name), h("strong", {}, value), remark && h("span.soft", {}, remark))));
}

function withAdvice(said, answer) {
  const advice = answer.budget_spent ? t("Run the crawl again with a higher --max-pages to fetch them.") : t("Run the crawl again to fetch them.");
  return answer.running ? said : t("{} {}", said, advice);
}

/** `outcome` takes what an action did, as the panel with its button may then be gone. */
function panels(status, outcome) {
  async function unblock(name) {
    try {
      const answer = await api("unblock", { domains: name });
      const said = t("Unblocked {}. URLs waiting again: {}.", name, answer.queued);
      outcome.replaceChildren(answer.queued ? withAdvice(said, answer) : said);
    } catch (error) {
      outcome.replaceChildren(complaint(error));
    }
    outcome.scrollIntoView({ block: "nearest" });
  }
  const blocked = (name) => [name, h("button.small", { click: () => unblock(name), "aria-label": t("Unblock {}", name) }, t("Unblock"))];
  const drops = status.reasons.filter((row) => row.reason !== "on topic" && row.state !== "queued");
  const some = (name, ...more) => status[name].length > 0 && listPanel(name, status[name], ROWS, ...more);
  return [
    some("sites"),
    some("paused"),
    status.blocked.length > 0 && panel(t("Blocked domains"), pairs(status.blocked.map(blocked))),
    some("failed"),
    status.pages > 0 && panel(t("Harvest rate"), curve(status.curve, status.pages)),
    listPanel("waiting", status.waiting, ROWS / 2),
    some("hosts"),
    some("templates", true), // the status has those of the largest hosts alone
    panel(t("Why URLs were dropped"), pairs(drops.map((row) => [t(row.reason), number(row.count)]))),
    some("hubs"),
    some("authorities"),
  ].filter(Boolean);
}

function controls() {
  async function add(fields) {
    const answer = await api("seeds", fields);
    const said = [
      answer.known > 0 && t("Already fetched or waiting: {}.", answer.known),
      answer.unblocked.length > 0 && t("Unblocked: {}.", answer.unblocked.join(", ")),
      answer.blocked.length > 0 && t("Skipped, as their domains are blocked: {}.", answer.blocked.join(", ")),
    ].filter(Boolean).reduce((all, more) => t("{} {}", all, more), t("Seeds added: {}.", answer.added));
    return answer.added ? withAdvice(said, answer) : said;
  }
  async function block(fields) {
    return t("Blocked. Waiting URLs skipped: {}.", (await api("block", fields)).skipped);
  }
  async function retry() {
    const answer = await api("retry", {});
    const said = t("URLs queued again: {}. Hosts woken: {}.", answer.queued, answer.woken);
    return answer.queued || answer.woken ? withAdvice(said, answer) : said;
  }
  const input = (name, placeholder) => h("input", { name, placeholder, autocapitalize: "off" });
  return h("div.card.controls", {},
    form("form", add, field(t("More seeds"), input("seeds", "https://example.org/")), h("button", {}, t("Add"))),
    form("form", block, field(t("A host or domain"), input("domains", "example.org")), h("button", {}, t("Block"))),
    form("form", retry, h("button", {}, t("Retry failures"))));
}

/** Redraws only what has changed, so that the forms keep their text and a link its focus. */
function update(place, parts) {
  const fresh = h("div", {}, parts);
  if (fresh.innerHTML === place.innerHTML) return;
  const focused = place.contains(document.activeElement) && document.activeElement.dataset.key;
  place.replaceChildren(...fresh.children);
  [...place.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused)?.focus({ preventScroll: true });
}

export async function crawl({ show, signal }) {
  const [top, rest, outcome] = [h("div.stack"), h("div.panels"), h("div.outcome.card", { role: "status" })];
  const draw = (status) => {
    update(top, [heading(status), figures(status)]);
    update(rest, panels(status, outcome));
    if (!signal.aborted) document.title = `${t(`state: ${status.state.name}`)} · ${site.title}`;
  };
  draw(await api("status"));
  show(h("div.stack", {}, top, controls(), outcome, rest));
  for (let took = 0; ; ) {
    await sleep(1000 + 5 * took); // a large crawl takes longer to sum up, and is asked less often
    if (signal.aborted) return;
    const began = performance.now();
    await api("status").then(draw, (error) => update(top, [complaint(error)]));
    took = performance.now() - began;
  }
}
