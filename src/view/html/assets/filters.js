// A menu for each label that tells samples apart.
import { byId, element } from "./dom.js";
import { amountText, STATES } from "./words.js";

const MOST_MENUS = 8;
const MOST_OPTIONS = 500;
const IDS = ["pid", "tid"]; // They mean nothing across two recordings.
const MENU_TITLES = new Map([
  ["pid", "All processes"],
  ["thread", "All threads"],
  ["state", "All states"],
  ["task", "All tasks"],
  ["gil", "GIL held or not"],
]);

function optionText(key, value) {
  if (key === "state") return STATES.get(value) ?? value;
  if (key === "gil") return `GIL ${value}`;
  return key === "pid" ? `Process ${value}` : value;
}

// For each key, the sum of one value type by the label's value.
function sumsByLabel(profile, type) {
  const bySet = new Map();
  for (const samples of [profile.samples, profile.base].filter(Boolean)) {
    samples.labels.forEach((set, i) => {
      const value = samples === profile.samples ? samples.values[type][i] : 0;
      bySet.set(set, (bySet.get(set) ?? 0) + value);
    });
  }
  const byKey = new Map([...MENU_TITLES.keys()].map((key) => [key, new Map()]));
  for (const [set, sum] of bySet) {
    for (const [key, value] of profile.labelSets[set]) {
      const sums = byKey.get(key) ?? byKey.set(key, new Map()).get(key);
      sums.set(value, (sums.get(value) ?? 0) + sum);
    }
  }
  return byKey;
}

export class Filters {
  constructor(profile, actions) {
    this.profile = profile;
    const byKey = sumsByLabel(profile, profile.type);
    const keys = [...byKey.keys()].filter(
      (key) => byKey.get(key).size > 1 && !(profile.base && IDS.includes(key)),
    );
    this.menus = new Map();
    // Threads go by name, unless that leaves some of them indistinguishable.
    const names = new Set(
      profile.labelSets
        .filter((set) => set.has("thread"))
        .map((set) => `${set.get("pid")} ${set.get("thread")}`),
    );
    for (const key of keys.slice(0, MOST_MENUS)) {
      if (key === "tid" && names.size >= byKey.get(key).size) continue;
      const menu = element("select", { name: key, ariaLabel: `Filter by ${key}` });
      menu.onchange = () => actions.filter([[key, menu.selectedIndex ? menu.value : undefined]]);
      this.menus.set(key, menu);
      byId("filters").append(menu);
    }
  }

  show({ type, filters }) {
    const byKey = sumsByLabel(this.profile, type);
    for (const [key, menu] of this.menus) {
      const options = [...byKey.get(key)]
        .sort((a, b) => b[1] - a[1])
        .filter(([value], i) => i < MOST_OPTIONS || value === filters.get(key))
        .map(([value, sum]) => {
          const text = `${optionText(key, value)} · ${amountText(sum, this.profile.types[type])}`;
          return new Option(text, value, false, value === filters.get(key));
        });
      menu.replaceChildren(new Option(MENU_TITLES.get(key) ?? `Any ${key}`), ...options);
      menu.classList.toggle("active", filters.has(key));
    }
  }
}
