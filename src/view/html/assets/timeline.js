// A lane for each thread, with its states over time. Dragging chooses a range.
import {
  blankCanvas,
  byId,
  element,
  faint,
  fillLegend,
  hideTooltip,
  resolveColours,
  showTooltip,
} from "./dom.js";
import { clockValues } from "./profile.js";
import { passingSets } from "./totals.js";
import { countText, placeText, STATES, timeText } from "./words.js";

const LANE = 18;
const COLUMN = 3; // Pixels, in which the states are stacked by their shares.
const MOST_LANES = 200;
const SHORTEST_DRAG = 3;

export function hasTimeline(profile) {
  const wall = clockValues(profile, "wall");
  return !profile.base && profile.samples.start.some((start, i) => start >= 0 && wall?.[i] > 0);
}

function findLanes(profile) {
  const { samples, labelSets } = profile;
  const wall = clockValues(profile, "wall");
  const lanes = new Map();
  let length = 0;
  samples.start.forEach((start, i) => {
    if (start < 0 || wall[i] <= 0) return;
    const labels = labelSets[samples.labels[i]];
    const key = `${labels.get("pid")} ${labels.get("tid")}`;
    if (!lanes.has(key)) lanes.set(key, { labels, runs: [], busy: 0 });
    const state = STATES.has(labels.get("state")) ? labels.get("state") : "unknown";
    const lane = lanes.get(key);
    lane.runs.push({ start, end: start + wall[i], state, sample: i });
    if (state !== "blocked") lane.busy += wall[i];
    length = Math.max(length, start + wall[i]);
  });
  return { lanes: [...lanes.values()], length };
}

const laneName = ({ labels }) => labels.get("thread") ?? labels.get("tid") ?? "Thread";
const byNumbersInText = new Intl.Collator("en", { numeric: true }).compare;
const laneOrder = (a, b) =>
  a.labels.get("pid") - b.labels.get("pid") || byNumbersInText(laneName(a), laneName(b));

export class Timeline {
  constructor(profile, actions, filterKeys) {
    Object.assign(this, { profile, actions, filterKeys }, findLanes(profile));
    this.names = element("div", { id: "lane-names" });
    this.canvas = element("canvas");
    this.ticks = element("div");
    this.marker = element("div", { id: "range", hidden: true });
    this.tracks = element("div", { id: "tracks" }, this.canvas, this.ticks, this.marker);
    byId("lanes").append(this.names, this.tracks);
    byId("timeline").hidden = false;
    const present = new Set(this.lanes.flatMap((lane) => lane.runs.map((run) => run.state)));
    fillLegend(
      byId("states"),
      [...STATES].filter(([state]) => present.has(state)),
    );

    this.tracks.onpointerdown = (event) => {
      if (event.button) return;
      this.dragStart = event;
      this.tracks.setPointerCapture(event.pointerId);
      hideTooltip();
    };
    this.tracks.onpointermove = (event) =>
      this.dragStart ? this.markRange(this.draggedRange(event)) : this.hover(event);
    this.tracks.onpointerup = (event) => {
      if (this.dragStart) actions.narrow(this.draggedRange(event));
    };
    this.tracks.onlostpointercapture = () => {
      this.dragStart = null;
      this.markRange(this.range);
    };
    this.tracks.onpointerleave = hideTooltip;
    byId("whole").onclick = () => actions.narrow(null);
    byId("from").onchange = byId("to").onchange = () => actions.narrow(this.typedRange());
    new ResizeObserver(() => this.shown && this.draw()).observe(this.tracks);
  }

  timeAt({ clientX }) {
    const { left, width } = this.tracks.getBoundingClientRect();
    return this.length * Math.min(1, Math.max(0, (clientX - left) / width));
  }

  draggedRange(event) {
    if (Math.abs(event.clientX - this.dragStart.clientX) < SHORTEST_DRAG) return null;
    return [this.timeAt(event), this.timeAt(this.dragStart)].sort((a, b) => a - b);
  }

  typedRange() {
    const read = (id, otherwise) => (byId(id).value ? byId(id).value * 1e9 : otherwise);
    const ends = [read("from", 0), read("to", this.length)];
    return ends.map((end) => Math.min(this.length, Math.max(0, end))).sort((a, b) => a - b);
  }

  markRange(range) {
    const [from, to] = range ?? [0, this.length];
    this.marker.hidden = !range;
    this.marker.style.left = `${(100 * from) / this.length}%`;
    this.marker.style.width = `${(100 * (to - from)) / this.length}%`;
    byId("from").value = Number((from / 1e9).toFixed(3));
    byId("to").value = Number((to / 1e9).toFixed(3));
    byId("whole").disabled = !range;
  }

  show({ filters, range }) {
    this.range = range;
    this.passes = passingSets(this.profile, filters);
    const { labels } = this.profile.samples;
    const lanes = this.lanes.filter(({ runs }) =>
      runs.some((run) => this.passes[labels[run.sample]]),
    );
    this.shown = lanes
      .sort((a, b) => b.busy - a.busy)
      .slice(0, MOST_LANES)
      .sort(laneOrder);
    byId("timeline-hint").textContent =
      lanes.length > MOST_LANES
        ? `The ${MOST_LANES} busiest of ${countText(lanes.length)} threads`
        : "Drag to narrow the graph";
    this.names.replaceChildren(...this.shown.map((lane) => this.nameButton(lane, filters)));
    this.tracks.style.height = `${(this.shown.length + 1) * LANE}px`;
    this.markRange(range);
    this.draw();
  }

  // A click shows the thread alone, and another all threads. The menus do that for the keyboard.
  nameButton(lane, filters) {
    const keys = ["pid", "thread", "tid"].filter((key) => this.filterKeys.has(key));
    const alone = keys.every((key) => filters.get(key) === lane.labels.get(key));
    const onclick = () =>
      this.actions.filter(keys.map((key) => [key, alone ? undefined : lane.labels.get(key)]));
    const pid = keys.includes("pid") && faint(`${lane.labels.get("pid") ?? ""}  `);
    return element(
      "button",
      { type: "button", tabIndex: -1, title: laneName(lane), onclick },
      element("bdi", { dir: "ltr" }, pid, laneName(lane)),
    );
  }

  draw() {
    const width = this.tracks.clientWidth;
    const context = blankCanvas(this.canvas, width, (this.shown.length + 1) * LANE);
    const colours = resolveColours([...STATES.keys()]);
    const columns = Math.ceil(width / COLUMN);
    this.shown.forEach((lane, row) => {
      const filled = new Float64Array(columns);
      for (const [state, shares] of this.sharesOf(lane, columns, width / COLUMN / this.length)) {
        context.fillStyle = colours[state];
        shares.forEach((share, column) => {
          const height = Math.min(share * (LANE - 3), LANE - 3 - filled[column]);
          filled[column] += height;
          if (height)
            context.fillRect(
              column * COLUMN,
              (row + 2) * LANE - 2 - filled[column],
              COLUMN,
              height,
            );
        });
      }
    });
    this.drawTicks(width);
  }

  sharesOf(lane, columns, scale) {
    const shares = new Map([...STATES.keys()].map((state) => [state, new Float64Array(columns)]));
    for (const { start, end, state, sample } of lane.runs) {
      if (!this.passes[this.profile.samples.labels[sample]]) continue;
      const [from, to] = [start * scale, Math.min(end * scale, columns)];
      for (let column = Math.floor(from); column < to; column++) {
        shares.get(state)[column] += Math.min(to, column + 1) - Math.max(from, column);
      }
    }
    return shares;
  }

  drawTicks(width) {
    const least = (this.length * 80) / Math.max(width, 80);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    this.ticks.replaceChildren();
    for (let time = 0; time < this.length - step / 2; time += step) {
      const tick = element(
        "span",
        { className: "tick" },
        `${Number((time / 1e9).toPrecision(6))} s`,
      );
      tick.style.left = `${(100 * time) / this.length}%`;
      this.ticks.append(tick);
    }
  }

  hover(event) {
    const row = Math.floor((event.clientY - this.tracks.getBoundingClientRect().top) / LANE) - 1;
    const time = this.timeAt(event);
    const run = this.shown[row]?.runs.find(({ start, end }) => start <= time && time < end);
    if (!run) return hideTooltip();
    const { functions, locations, samples, stacks } = this.profile;
    let stack = samples.stack[run.sample];
    while (stacks.parent[stack] && functions[stacks.fn[stack]].kind === "marker") {
      stack = stacks.parent[stack];
    }
    const { name, file } = functions[stacks.fn[stack]];
    showTooltip(
      event.clientX,
      event.clientY,
      [element("h2", {}, laneName(this.shown[row]))],
      [
        [STATES.get(run.state), `${timeText(run.end - run.start)}, from ${timeText(run.start)}`],
        ["In", name],
        ["At", placeText(file, locations.line[stacks.location[stack]])],
      ],
    );
  }
}
