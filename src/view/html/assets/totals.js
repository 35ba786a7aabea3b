// Sums over the samples that the filters let through. Each takes one pass over the stacks.
import { clockValues } from "./profile.js";

// For each label set, whether it has every wanted value.
export function passingSets(profile, filters) {
  const wanted = [...filters];
  return profile.labelSets.map((set) => wanted.every(([key, value]) => set.get(key) === value));
}

// A run that straddles an end of the range counts in proportion.
function partInRange(start, length, [from, to]) {
  if (start < 0) return 0;
  if (!length) return start >= from && start < to ? 1 : 0;
  return Math.max(0, Math.min(start + length, to) - Math.max(start, from)) / length;
}

function chosenValues(profile, samples, { type, filters, range }, scale) {
  const passes = passingSets(profile, filters);
  const wall = clockValues(profile, "wall", samples);
  const task = clockValues(profile, "task", samples);
  return samples.values[type].map((value, i) => {
    if (!passes[samples.labels[i]]) return 0;
    return value * (range ? partInRange(samples.start[i], wall?.[i] || task?.[i], range) : scale);
  });
}

// Entry `s` is the sum of the self values of all stacks before `s`.
function runningSums(count, ...parts) {
  const sums = new Float64Array(count + 1);
  for (const [stacks, values] of parts) {
    for (let i = 0; i < stacks.length; i++) sums[stacks[i] + 1] += values[i];
  }
  for (let s = 0; s < count; s++) sums[s + 1] += sums[s];
  return sums;
}

// A tally has a `value`, the `base` profile's value, and the `width` that it takes in the graph.
export class Totals {
  constructor(profile, choice) {
    const { stacks, samples, base } = profile;
    this.profile = profile;
    this.type = profile.types[choice.type];
    const isTimed = (value, i) => value && samples.start[i] >= 0;
    this.isUntimed = Boolean(choice.range) && !samples.values[choice.type].some(isTimed);
    const after = [samples.stack, chosenValues(profile, samples, choice, 1)];
    const before = base && [base.stack, chosenValues(profile, base, choice, profile.baseScale)];
    this.values = runningSums(stacks.count, after);
    this.bases = before && runningSums(stacks.count, before);
    this.widths = this.values;
    if (before || after[1].some((value) => value < 0)) {
      const sides = { both: [after, before], after: [after], before: [before] }[choice.widths];
      const sizes = sides.filter(Boolean).map(([ids, values]) => [ids, values.map(Math.abs)]);
      this.widths = runningSums(stacks.count, ...sizes);
    }
    this.all = this.add(newTally(), 0, stacks.count);
  }

  // Adds the stacks from `first` up to `end`.
  add(tally, first, end) {
    tally.value += this.values[end] - this.values[first];
    tally.width += this.widths[end] - this.widths[first];
    if (this.bases) tally.base += this.bases[end] - this.bases[first];
    return tally;
  }

  // Self and total tallies by the key that `keyOf` gives each stack, where -1 is none.
  // However deep a key recurses, its total counts each sample once.
  groupBy(keyCount, keyOf) {
    const { count, end } = this.profile.stacks;
    const { values, widths, bases } = this;
    const countedUntil = new Int32Array(keyCount);
    const groups = new Array(keyCount).fill(null);
    for (let s = 1; s < count; s++) {
      const key = keyOf(s);
      if (key < 0) continue;
      const last = end[s];
      if (
        widths[last] === widths[s] &&
        values[last] === values[s] &&
        bases?.[last] === bases?.[s]
      ) {
        s = last - 1;
        continue;
      }
      groups[key] ??= { key, self: newTally(), total: newTally() };
      this.add(groups[key].self, s, s + 1);
      if (s >= countedUntil[key]) {
        this.add(groups[key].total, s, last);
        countedUntil[key] = last;
      }
    }
    return groups.filter(Boolean);
  }

  byFunction() {
    const { fn } = this.profile.stacks;
    this.functions ??= this.groupBy(this.profile.functions.length, (s) => fn[s]);
    return this.functions;
  }

  // The callers, callees and lines of a function.
  around(chosen) {
    const { functions, locations, stacks } = this.profile;
    const { fn, parent, location } = stacks;
    // Native code has many addresses on one line.
    const lines = [...new Set(locations.line.filter((_, i) => locations.fn[i] === chosen))];
    const keys = new Map(lines.map((line, key) => [line, key]));
    const lineKey = (s) => (fn[s] === chosen ? keys.get(locations.line[location[s]]) : -1);
    const callerKey = (s) => (fn[s] === chosen && parent[s] ? fn[parent[s]] : -1);
    return {
      callers: this.groupBy(functions.length, callerKey),
      callees: this.groupBy(functions.length, (s) => (fn[parent[s]] === chosen ? fn[s] : -1)),
      lines: this.groupBy(lines.length, lineKey).map((row) => ({ ...row, line: lines[row.key] })),
    };
  }

  // The functions that lead to a function's widest call, and that function.
  widestPathTo(chosen) {
    const { count, end, fn, parent } = this.profile.stacks;
    const width = (s) => this.widths[end[s]] - this.widths[s];
    let widest = 0;
    for (let s = 1; s < count; s++) {
      if (fn[s] === chosen && (!widest || width(s) > width(widest))) widest = s;
    }
    const path = [];
    for (let s = widest; s; s = parent[s]) path.push(fn[s]);
    return path.reverse();
  }

  // The samples with a frame of any function that `marked` has true for.
  under(marked) {
    const { count, end, fn } = this.profile.stacks;
    const tally = newTally();
    for (let s = 1; s < count; s = marked[fn[s]] ? end[s] : s + 1) {
      if (marked[fn[s]]) this.add(tally, s, end[s]);
    }
    return tally;
  }
}

export const newTally = () => ({ value: 0, base: 0, width: 0 });
