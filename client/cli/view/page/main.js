// Asks rdmactl for the endpoints and the newest frame, and keeps the page up to date.
import { hexDump, sample, unpack } from "./frame.js";
import { byId, setText, showDetails, showHosts, timeOf } from "./panels.js";
import { Picture } from "./picture.js";
import { drawHistogram, paletteOf, scaleOf, shorten } from "./plots.js";

const INTEGRITY_TONES = { VERIFIED: "good", DAMAGED: "problem" };

const picture = new Picture(byId("picture"), byId("pointer"));
const linked = new URLSearchParams(location.hash.slice(1));
let chosen = { host: Number(linked.get("host")), name: linked.get("name") ?? "" };
let frame = null;
let isPaused = false;

function choose(host, name) {
  chosen = { host, name };
  history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
  frame = null;
  byId("least").value = byId("most").value = "";
  byId("log").checked = false;
  setPaused(false);
  picture.fit();
  showFrame();
  refreshHosts();
}

function setPaused(pauses) {
  isPaused = pauses;
  byId("pause").setAttribute("aria-pressed", pauses);
}

function describeFrame() {
  return [
    frame.frameNumber && `number ${frame.frameNumber}`,
    `sequence ${frame.sequence}`,
    timeOf(frame.timeMs),
    frame.values ? `${frame.dtype} ${frame.shape.join(" × ")}` : `${frame.length} bytes`,
  ].filter(Boolean).join(" · ");
}

// The limit that was typed, or else the frame's own.
function limit(id, automatic) {
  byId(id).placeholder = shorten(automatic);
  return byId(id).value === "" ? automatic : byId(id).valueAsNumber;
}

function showFrame(excuse = "No frame has come yet.") {
  const hasValues = Boolean(frame?.values);
  for (const id of ["picture", "controls", "values"]) byId(id).hidden = !hasValues;
  byId("hex").hidden = !frame || hasValues;
  byId("nothing").hidden = Boolean(frame);
  byId("integrity").hidden = !frame;
  setText(byId("title"), chosen.name || "No endpoint");
  setText(byId("nothing"), chosen.name ? excuse : "");
  setText(byId("caption"), frame ? describeFrame() : "");
  if (!frame) return;
  setText(byId("integrity"), frame.integrity + (frame.missingCount
    ? `: ${frame.missingCount} of ${frame.packetCount} packets missing` : ""));
  byId("integrity").className = `badge ${INTEGRITY_TONES[frame.integrity] ?? "warning"}`;
  if (!hasValues) {
    setText(byId("hex"), hexDump(frame));
    return;
  }
  const isImage = frame.rows > 1;
  byId("colouring").hidden = !isImage;
  byId("legend").hidden = !frame.packetCount;
  const values = (frame.sample ??= sample(frame));
  // A few hot pixels must not darken the rest.
  const most = isImage ? values[Math.floor(values.length * 0.9995)]
    : frame.values.reduce((top, value, index) =>
      (value > top && value < Infinity && !frame.isHole[index] ? value : top), values.at(-1));
  const scale = scaleOf(limit("least", values[0] ?? 0), limit("most", most ?? 1),
    byId("log").checked, frame.isWhole);
  const palette = paletteOf(byId("colours").value);
  picture.show(frame, scale, palette);
  drawHistogram(byId("histogram"), values, scale, palette);
}

async function refreshHosts() {
  const asked = chosen;
  let hosts = null;
  try {
    const query = new URLSearchParams({ ...asked, filter: byId("filter").value.trim() });
    hosts = await (await fetch(`hosts?${query}`)).json();
  } catch {
    // The notice below says so.
  }
  byId("gone").hidden = Boolean(hosts);
  if (!hosts || asked !== chosen) return;
  showHosts(hosts, chosen, choose);
  showDetails(hosts[chosen.host]?.endpoints.find(({ name }) => name === chosen.name));
  const first = hosts.findIndex((host) => host.endpoints.length);
  if (!chosen.name && first >= 0) choose(first, hosts[first].endpoints[0].name);
}

async function refreshFrame() {
  const asked = chosen;
  if (!asked.name || isPaused) return;
  const answer = await fetch(`frame?${new URLSearchParams({ ...asked, known: frame?.key ?? "" })}`);
  const body = await (answer.ok ? answer.arrayBuffer() : answer.text());
  if (asked !== chosen || isPaused) return;
  if (answer.status === 200) frame = unpack(body);
  if (!answer.ok) frame = null;
  if (answer.status === 200 || !frame) showFrame(answer.ok ? undefined : body);
}

// A page that is slow or hidden asks less often, or not at all.
async function repeat(refresh, milliseconds) {
  for (;;) {
    const start = performance.now();
    if (!document.hidden) await refresh().catch(console.warn);
    const pause = Math.max(milliseconds, Math.min(2 * (performance.now() - start), 3000));
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

byId("pause").addEventListener("click", () => setPaused(!isPaused));
byId("fit").addEventListener("click", () => picture.fit());
for (const type of ["input", "change"]) byId("controls").addEventListener(type, () => showFrame());
byId("filter").addEventListener("input", refreshHosts);
showFrame();
repeat(refreshHosts, 500);
repeat(refreshFrame, 150);
