// The list of endpoints, and the panels of the chosen one. What a daemon says is only ever text.
import { drawRates, shorten } from "./plots.js";

const STATE_TONES = { RTS: "good", RTR: "good", ERROR: "problem", WAITING: "warning" };

export const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// Elements stay, so that a click, the focus and a selection outlive each update.
function keepChildren(parent, items, keyOf, create) {
  const known = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const children = items.map((item) => {
    const child = known.get(keyOf(item)) ?? create(item);
    child.dataset.key = keyOf(item);
    return child;
  });
  if (children.length !== parent.children.length
      || children.some((child, index) => child !== parent.children[index])) {
    parent.replaceChildren(...children);
  }
  return children;
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function describeRate({ frameRates, bitRate }) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bitRate, 1)) / 3), 4);
  const bits = `${shorten(bitRate / 1000 ** power)} ${["", "k", "M", "G", "T"][power]}bit/s`;
  return `${shorten(frameRates.at(-1) ?? 0)} frames/s, ${bits}`;
}

function showEndpoint(button, endpoint, isChosen) {
  const [heading, rate, canvas, verdict] = button.children;
  button.setAttribute("aria-pressed", isChosen);
  setText(heading.lastChild, endpoint.state);
  heading.lastChild.className = `badge ${STATE_TONES[endpoint.state] ?? "dim"}`;
  setText(rate, describeRate(endpoint));
  drawRates(canvas, endpoint);
  setText(verdict, endpoint.error || (endpoint.cause && endpoint.verdict));
}

export function showHosts(hosts, chosen, choose) {
  const sections = keepChildren(byId("hosts"), hosts, (host) => host.target, (host) =>
    make("section", "", make("h3", "", host.target), make("p", "problem"), make("div", ""),
      make("p", "dim")));
  hosts.forEach((host, index) => {
    const [, error, list, remark] = sections[index].children;
    sections[index].className = host.error ? "away" : "";
    setText(error, host.error);
    const isEmpty = host.hasAnswered && !host.error && !host.endpoints.length;
    setText(remark, host.hiddenCount ? `and ${host.hiddenCount} more`
      : isEmpty ? "No endpoints" : "");
    keepChildren(list, host.endpoints, ({ name }) => name, ({ name }) => {
      const button = make("button", "endpoint card",
        make("span", "", make("b", "", name), make("span", "")), make("span", "dim"),
        make("canvas", ""), make("span", "verdict warning"));
      button.addEventListener("click", () => choose(index, name));
      return button;
    }).forEach((button, place) => {
      const endpoint = host.endpoints[place];
      showEndpoint(button, endpoint, index === chosen.host && endpoint.name === chosen.name);
    });
  });
}

function factsOf(endpoint) {
  const { stats, engine, transport, profile } = endpoint.whole;
  if (!stats) return [];
  const count = (number) => BigInt(number).toLocaleString("en");
  return [
    ["rate", describeRate(endpoint)],
    ["frames", count(stats.frameCount)],
    ["damaged", count(stats.damagedCount)],
    ...(stats.counterMissingCount ? [["lost", count(stats.counterMissingCount)]] : []),
    ["drops", endpoint.drops],
    ["path", [transport, `${engine.toLowerCase()} engine`, profile].filter(Boolean).join(", ")],
  ];
}

function describeMembers(members) {
  const all = members.reduce((sum, member) => sum + Number(member.deliveredCount), 0);
  return members.map(({ name, client, deliveredCount, heldCount }) => {
    const share = Math.round(100 * deliveredCount / Math.max(all, 1));
    return make("p", "dim", `${name} ${client}: ${share}%, holds ${heldCount}`);
  });
}

function describeReader(reader) {
  const kind = reader.group ? `group of ${reader.group.members.length}`
    : reader.kind.toLowerCase() + (reader.attached ? "" : ", not attached");
  return make("li", "", make("b", "", reader.name), make("span", "dim", ` ${kind}`),
    make("p", reader.blocking ? "problem" : "",
      `${reader.deliveredCount} delivered, ${reader.missedCount} missed, `
      + `${reader.pendingCount} pending${reader.blocking ? "; it holds up the sender" : ""}`),
    ...describeMembers(reader.group?.members ?? []));
}

export function timeOf(milliseconds) {
  return new Date(milliseconds).toLocaleTimeString("en-GB");
}

function describeEvent({ timeMs, sequence, isAlarm, text }) {
  return make("li", "", make("p", "dim", `${timeOf(timeMs)}, before frame ${sequence}`),
    make("p", isAlarm ? "warning" : "", text));
}

// `endpoint` may be missing.
export function showDetails(endpoint) {
  drawRates(byId("rates"), endpoint ?? { frameRates: [], lossRates: [] }, true);
  byId("facts").replaceChildren(...(endpoint ? factsOf(endpoint) : []).flatMap(
    ([name, value]) => [make("dt", "", name), make("dd", "", value)]));
  setText(byId("verdict"), endpoint?.verdict ?? "");
  byId("verdict").className = endpoint?.cause ? "warning" : "good";
  keepChildren(byId("readers"), endpoint?.whole.readers ?? [], JSON.stringify, describeReader);
  keepChildren(byId("events"), endpoint?.events.toReversed() ?? [], JSON.stringify, describeEvent);
}
