// Numbers and names as a person reads them.

const TYPE_NAMES = new Map([
  ["cpu", "CPU time"],
  ["wall", "Wall time"],
  ["task", "Task time"],
  ["samples", "Samples"],
]);

export const KINDS = {
  own: "Your code",
  library: "Libraries",
  standard: "Standard library",
  native: "Native",
  marker: "Markers",
  other: "No file",
};

export const STATES = new Map([
  ["running", "Running"],
  ["runnable", "Waiting for a core"],
  ["gil", "Waiting for the GIL"],
  ["blocked", "Blocked"],
  ["unknown", "Unknown"],
]);

const threeDigits = (number) => number.toFixed((number < 99.95) + (number < 9.995));

export function timeText(nanoseconds) {
  if (nanoseconds === 0) return "0 s";
  if (nanoseconds < 999.5) return `${threeDigits(nanoseconds)} ns`;
  if (nanoseconds < 999.5e3) return `${threeDigits(nanoseconds / 1e3)} µs`;
  if (nanoseconds < 999.5e6) return `${threeDigits(nanoseconds / 1e6)} ms`;
  if (nanoseconds < 99.95e9) return `${threeDigits(nanoseconds / 1e9)} s`;
  const hours = nanoseconds >= 3599.5e9;
  const count = Math.round(nanoseconds / (hours ? 60e9 : 1e9));
  const [large, small] = hours ? "hm" : "ms";
  return `${Math.floor(count / 60)}${large} ${String(count % 60).padStart(2, "0")}${small}`;
}

function bytesText(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  if (!power) return `${Math.round(bytes)} B`;
  return `${threeDigits(bytes / 1024 ** power)} ${"KMGT"[power - 1]}iB`;
}

const counts = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
export const countText = (count) => counts.format(count);

// pyprof turns every other unit of time into this one as it reads a profile.
export const isTime = (type) => type?.unit === "nanoseconds";

export function amountText(amount, type) {
  if (amount < 0) return `−${amountText(-amount, type)}`;
  if (isTime(type)) return timeText(amount);
  if (type.unit === "bytes") return bytesText(amount);
  return ["", "count"].includes(type.unit)
    ? countText(amount)
    : `${countText(amount)} ${type.unit}`;
}

export function percentText(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1).replace("-", "−")}%`;
}

export const shareText = (part, whole, type) =>
  `${amountText(part, type)} (${percentText(part, whole)})`;

// The difference, and what it is of the base.
export function changeTexts(value, base, type) {
  const sign = value > base ? "+" : value < base ? "−" : "";
  const size = Math.abs(value - base);
  const relative = base ? sign + percentText(size, Math.abs(base)).replace("<0.1", "0.0") : "new";
  return [sign + amountText(size, type), base && !value ? "gone" : size ? relative : ""];
}

export function changeText(value, base, type) {
  const [size, relative] = changeTexts(value, base, type);
  return relative ? `${size} (${relative})` : size;
}

export const typeName = (type) => TYPE_NAMES.get(type.name) ?? type.name;

export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

// Half of Django is called base.py, so installed code goes by its path within the installation.
export const shortPath = (path) =>
  /^.*(?:-packages|\/lib(?:64)?\/python[^/]*)\/(.+)$/.exec(path)?.[1] ?? baseName(path);

export const placeText = (file, line) => (file && line ? `${file}:${line}` : file);
