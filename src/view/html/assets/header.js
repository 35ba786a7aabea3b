// What was recorded, as a whole: no filter changes it.
import { byId, element } from "./dom.js";
import { clockValues, findType } from "./profile.js";
import { Totals } from "./totals.js";
import {
  amountText,
  baseName,
  changeText,
  countText,
  isTime,
  percentText,
  timeText,
  typeName,
} from "./words.js";

const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);

function subtitle(profile) {
  const sets = [...new Set(profile.samples.labels)].map((set) => profile.labelSets[set]);
  const count = (key, one, many) => {
    const { size } = new Set(sets.map((set) => set.get(key)).filter(Boolean));
    return size && `${countText(size)} ${size === 1 ? one : many}`;
  };
  const started = new Date(profile.startTime / 1e6);
  const scaled = Math.abs(profile.baseScale - 1) > 0.005;
  return [
    baseName(profile.program),
    count("pid", "process", "processes"),
    count("tid", "thread", "threads"),
    profile.startTime &&
      started.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" }),
    profile.base &&
      `compared with a base${scaled ? ` scaled ×${profile.baseScale.toPrecision(3)} to this duration` : ""}`,
  ];
}

// The shares that only pyprof's own profiles can tell.
function interpreterFacts(profile) {
  const hasStates = profile.labelSets.some((set) => set.has("state"));
  if (!hasStates || !clockValues(profile, "cpu") || !clockValues(profile, "wall")) return [];
  const [cpu, wall] = ["cpu", "wall"].map(
    (name) =>
      new Totals(
        { ...profile, base: null },
        { type: findType(profile, name), filters: [], widths: "after" },
      ),
  );
  const marked = (totals, pattern) =>
    totals.under(profile.functions.map(({ name, kind }) => kind === "marker" && pattern.test(name)))
      .value;
  const share = (part, totals, of) => [
    timeText(part),
    `${percentText(part, totals.all.value)} of ${of}`,
  ];
  const waits = clockValues(profile, "wall").filter(
    (_, i) => profile.labelSets[profile.samples.labels[i]].get("state") === "gil",
  );
  const [lostCpu, lostWall] = [cpu, wall].map((totals) => marked(totals, /^\[unreadable/));
  const mostlyCpu = lostCpu * wall.all.value > lostWall * cpu.all.value;
  return [
    ["Garbage collection", ...share(marked(cpu, /^\[gc/), cpu, "CPU")],
    ["GIL wait", ...share(sumOf(waits), wall, "wall")],
    ["Unreadable", ...(mostlyCpu ? share(lostCpu, cpu, "CPU") : share(lostWall, wall, "wall"))],
  ];
}

function mainFacts(profile) {
  const index = findType(profile, "cpu") < 0 ? profile.type : findType(profile, "cpu");
  const type = profile.types[index];
  const sum = sumOf(profile.samples.values[index]);
  const change =
    profile.base && changeText(sum, sumOf(profile.base.values[index]) * profile.baseScale, type);
  const cores = type.name === "cpu" && isTime(type) && sum / profile.duration;
  return [
    profile.duration > 0 && ["Duration", timeText(profile.duration)],
    [typeName(type), amountText(sum, type), change],
    Number.isFinite(cores) && ["Cores", cores.toFixed(2)],
  ].filter(Boolean);
}

export function showHeader(profile) {
  document.title = `${profile.title} · pyprof`;
  byId("title").textContent = profile.title;
  byId("subtitle").textContent = subtitle(profile).filter(Boolean).join(" · ");
  byId("version").textContent = `pyprof ${profile.version}`;
  for (const [term, figure, note] of [...mainFacts(profile), ...interpreterFacts(profile)]) {
    const value = element("dd", {}, figure, note && element("small", {}, ` ${note}`));
    byId("facts").append(element("div", {}, element("dt", {}, term), value));
  }
}
