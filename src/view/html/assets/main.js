// Holds what the reader has chosen, and brings each part of the page up to date with it.
import { showDetails } from "./details.js";
import { byId, fillLegend, fillSwitch } from "./dom.js";
import { Filters } from "./filters.js";
import { Flame } from "./flame.js";
import { showHeader } from "./header.js";
import { findType, readProfile } from "./profile.js";
import { FunctionTable } from "./table.js";
import { hasTimeline, Timeline } from "./timeline.js";
import { Totals } from "./totals.js";
import { CallTree } from "./tree.js";
import { changeText, countText, KINDS, shareText, typeName } from "./words.js";

const DIRECTIONS = [
  [false, "Top down", "Callers above the functions that they call"],
  [true, "Inverted", "Functions by self time, above their callers"],
];
const WIDTHS = [
  ["both", "Both", "Widths are the sum of both profiles, so that new and vanished frames show"],
  ["before", "Before", "Widths are the base profile's"],
  ["after", "After", "Widths are this profile's"],
];

// A profile of a sleeper opens on its wall time.
function firstType(profile) {
  const isEmpty = (samples) => !samples?.values[profile.type].some(Boolean);
  const wall = findType(profile, "wall");
  return isEmpty(profile.samples) && isEmpty(profile.base) && wall >= 0 ? wall : profile.type;
}

function legendOf(profile) {
  if (profile.base)
    return [
      ["more", "More than before"],
      ["same", "The same"],
      ["less", "Less"],
    ];
  const kinds = new Set(profile.functions.slice(1).map((fn) => fn.kind));
  return Object.entries(KINDS).filter(([kind]) => kinds.has(kind));
}

class Page {
  constructor(profile) {
    this.profile = profile;
    this.state = {};
    const actions = {
      zoom: (path) => this.zoom(path),
      choose: (chosen) => this.update({ chosen }),
      reveal: (fn) => {
        this.go(this.totals.widestPathTo(fn), false);
        byId("graph").scrollIntoView({ block: "nearest" });
      },
      narrow: (range) => this.update({ range }),
      filter: (changes) => {
        const entries = [...new Map([...this.state.filters, ...changes])];
        this.update({ filters: new Map(entries.filter(([, value]) => value !== undefined)) });
      },
    };
    this.actions = actions;
    showHeader(profile);
    fillLegend(byId("legend"), legendOf(profile));
    this.flame = new Flame(profile, actions);
    this.table = new FunctionTable(profile, actions);
    this.filters = new Filters(profile, actions);
    this.timeline = hasTimeline(profile) && new Timeline(profile, actions, this.filters.menus);
    this.connectControls();
    history.replaceState({ path: [], inverted: false, steps: 0 }, "");
    this.update({
      ...history.state,
      type: firstType(profile),
      filters: new Map(),
      range: null,
      widths: "both",
      search: "",
      chosen: 0,
    });
  }

  connectControls() {
    // Counts of samples are evidence, not the answer, so they come last.
    const types = this.profile.types
      .map((type, i) => [i, typeName(type), type.unit])
      .sort((a, b) => (a[1] === "Samples") - (b[1] === "Samples"));
    this.showType = fillSwitch(byId("types"), types, (type) => this.update({ type }));
    this.showDirection = fillSwitch(byId("direction"), DIRECTIONS, (inverted) =>
      this.go([], inverted),
    );
    this.showWidths = fillSwitch(byId("widths"), WIDTHS, (widths) => this.update({ widths }));
    byId("widths").hidden = !this.profile.base;
    byId("back").onclick = () => history.back();
    byId("reset").onclick = () => this.zoom([]);
    byId("search").oninput = () => this.update({ search: byId("search").value.trim() });
    addEventListener("popstate", ({ state }) => state && this.update(state));
    addEventListener("keydown", (event) => this.press(event));

    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    prefersDark.onchange = () => this.update({ theme: prefersDark.matches });
    byId("theme").onclick = () => {
      const { dataset } = document.documentElement;
      const isDark = dataset.theme ? dataset.theme === "dark" : prefersDark.matches;
      dataset.theme = isDark ? "light" : "dark";
      this.update({ theme: dataset.theme });
    };
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target.matches("input, select")) {
      if (event.key === "Enter" && event.target === byId("search")) byId("flame").focus();
      return;
    }
    if (event.key === "/") byId("search").focus();
    else if (event.key.toLowerCase() === "i") this.go([], !this.state.inverted);
    else if (event.key === "Backspace") byId("back").click();
    else if (event.key === "Escape") this.zoom([]);
    else return;
    event.preventDefault();
  }

  zoom(path) {
    this.go(path, this.state.inverted);
    if (path.length) this.update({ chosen: path.at(-1) });
  }

  // Zooms go into the browser's history, so that its Back button undoes them as ours does.
  go(path, inverted) {
    if (inverted === this.state.inverted && `${path}` === `${this.state.path}`) return;
    history.pushState({ path, inverted, steps: this.state.steps + 1 }, "");
    this.update(history.state);
  }

  update(changes) {
    const before = this.state;
    const state = { ...before, ...changes };
    const changed = (...keys) => keys.some((key) => state[key] !== before[key]);
    const recounted = changed("type", "filters", "range", "widths");
    this.state = state;

    if (recounted) this.totals = new Totals(this.profile, state);
    if (recounted || changed("inverted")) this.tree = new CallTree(this.totals, state.inverted);
    if (changed("type", "filters")) this.filters.show(state);
    if (this.timeline && changed("filters", "range", "theme")) this.timeline.show(state);
    if (recounted || changed("search")) {
      this.search(state.search.toLowerCase());
      this.table.show(this.totals, this.matches);
    }
    if (recounted || changed("inverted", "path", "search", "theme")) {
      this.flame.show(this.tree, state.path, this.matches);
    }
    // Until the reader chooses a function, the details are those of the table's first.
    const chosen = state.chosen || this.table.rows[0]?.key;
    if (recounted || chosen !== this.table.chosen) {
      this.table.mark(chosen);
      this.showDetailsSoon();
    }
    this.showType(state.type);
    this.showDirection(state.inverted);
    this.showWidths(state.widths);
    byId("back").disabled = !state.steps;
    byId("reset").disabled = !state.path.length;
  }

  // They take a pass over all stacks, which need not hold up the graph.
  showDetailsSoon() {
    byId("details").ariaBusy = "true";
    cancelAnimationFrame(this.detailsDue);
    this.detailsDue = requestAnimationFrame(() =>
      setTimeout(() => {
        showDetails(this.totals, this.table.chosen, this.actions);
        byId("details").ariaBusy = null;
      }),
    );
  }

  search(text) {
    const has = (name) => name.toLowerCase().includes(text);
    this.matches = text ? this.profile.functions.map((fn) => has(fn.name) || has(fn.file)) : null;
    byId("matched").textContent = text && this.matchedText();
  }

  matchedText() {
    const { all, type, bases } = this.totals;
    const count = this.totals.byFunction().filter(({ key }) => this.matches[key]).length;
    if (!count) return "Nothing matches";
    const { value, base } = this.totals.under(this.matches);
    const subject = count === 1 ? "1 function matches" : `${countText(count)} functions match`;
    const change = bases ? `, ${changeText(value, base, type)}` : "";
    return `${subject}: ${shareText(value, all.value, type)}${change}`;
  }
}

try {
  const profile = await readProfile(byId("data").textContent);
  byId("page").hidden = false;
  byId("notice").hidden = true;
  new Page(profile);
} catch (error) {
  byId("page").hidden = true;
  byId("notice").hidden = false;
  byId("notice").textContent =
    `Cannot show this profile (${error.message}). The file may be cut short, or this browser ` +
    "older than 2024. Write the page again with pyprof report, or try a newer browser.";
}
