// The flame graph. A canvas has the boxes, of which there may be tens of thousands; the few that
// have room for a name get it as text. Only the rows in view are drawn.
import {
  blankCanvas,
  byId,
  element,
  hideTooltip,
  resolveColours,
  showTooltip,
  swatch,
} from "./dom.js";
import { pathTo } from "./tree.js";
import {
  amountText,
  changeText,
  KINDS,
  placeText,
  shareText,
  shortPath,
  typeName,
} from "./words.js";

const ROW = 20;
const NARROWEST_BOX = 1;
const NARROWEST_LABEL = 36;
const LETTER = 7; // A generous average width.
const ROWS_AHEAD = 100; // Laid out beyond those in view, so that there is something to scroll to.

export class Flame {
  constructor(profile, actions) {
    this.profile = profile;
    this.actions = actions;
    this.box = byId("flame");
    this.window = byId("flame-window");
    this.window.onpointermove = (event) => this.hover(event);
    this.window.onpointerleave = hideTooltip;
    this.window.onclick = (event) => this.enter(this.boxAt(event)?.node);
    this.box.onkeydown = (event) => this.press(event);
    this.box.onscroll = () => this.draw();
    this.box.onfocus = () => this.box.matches(":focus-visible") && this.moveTo(this.cursor);
    this.box.onblur = () => this.hideCursor();
    new ResizeObserver(() => this.tree && this.draw()).observe(this.box);
  }

  // `matches` has true for each function that the search found, or is null.
  show(tree, path, matches) {
    const zoomed = tree.find(path);
    const moved = zoomed !== this.zoomed;
    if (tree.totals.type !== this.tree?.totals.type) this.box.style.height = "";
    Object.assign(this, { tree, zoomed, matches });
    this.colours = resolveColours([...Object.keys(KINDS), "same", "more", "less", "ink"]);
    byId("empty").hidden = tree.root.width > 0;
    byId("empty").textContent =
      `${typeName(tree.totals.type)}: ${tree.totals.isUntimed ? "it has no place on the timeline. Choose Show all." : "none in this selection."}`;
    if (moved) {
      this.cursor = zoomed;
      hideTooltip();
      this.fit();
    }
    this.draw();
  }

  // For one measure the box only grows, so that what is below it does not jump about. Then the zoomed frame's
  // callees get the room, and two of its callers stay in view.
  fit() {
    this.layOut(this.zoomed.depth + ROWS_AHEAD);
    const named = this.rows.findLastIndex((row) => row.some((box) => box.width >= NARROWEST_LABEL));
    const depth = this.rows.length < named + 6 ? this.rows.length : named + 2; // Slivers can scroll.
    const wanted = Math.min(depth, Math.floor((0.62 * innerHeight) / ROW));
    this.box.style.height = `${Math.max(Number.parseFloat(this.box.style.height) || 0, Math.max(wanted, 6) * ROW)}px`;
    this.box.scrollTop = Math.max(0, this.zoomed.depth - 2) * ROW;
  }

  layOut(deepest) {
    const width = this.box.clientWidth;
    const scale = width / this.zoomed.width;
    this.rows = [];
    for (let node = this.zoomed; node?.width; node = node.parent) {
      this.rows.push([{ node, x: 0, width }]);
    }
    this.rows.reverse();
    while (this.rows.length && this.rows.length <= deepest) {
      const row = [];
      for (const parent of this.rows.at(-1)) {
        if (!parent.node) continue;
        let x = parent.x;
        let rest = 0;
        for (const node of this.tree.childrenOf(parent.node)) {
          const share = node.width * scale;
          if (share < NARROWEST_BOX) {
            rest += share;
          } else {
            row.push({ node, x, width: share });
            x += share;
          }
        }
        // Left blank, the frames too narrow to draw would look like their caller's self time.
        if (rest >= NARROWEST_BOX) row.push({ node: null, x, width: rest });
      }
      if (!row.length) break;
      this.rows.push(row);
    }
    byId("flame-extent").style.height = `${this.rows.length * ROW}px`;
  }

  draw() {
    this.layOut(Math.ceil((this.box.scrollTop + this.box.clientHeight) / ROW) + ROWS_AHEAD);
    const height = Math.min(this.box.clientHeight, this.rows.length * ROW);
    this.window.style.height = `${height}px`;
    const top = this.box.scrollTop;
    const context = blankCanvas(byId("boxes"), this.box.clientWidth, height);
    const labels = document.createDocumentFragment();
    const end = Math.min(this.rows.length, (top + height) / ROW);
    for (let depth = Math.floor(top / ROW); depth < end; depth++) {
      for (const box of this.rows[depth]) {
        this.paint(context, box, depth * ROW - top);
        if (box.width >= NARROWEST_LABEL) labels.append(this.label(box, depth * ROW - top));
      }
    }
    byId("labels").replaceChildren(labels);
  }

  isDim(node) {
    return !node || (this.matches ? !this.matches[node.fn] : node.depth < this.zoomed.depth);
  }

  paint(context, { node, x, width }, y) {
    const inner = width > 3 ? width - 1 : width - 0.3;
    const fill = (colour, strength) => {
      context.fillStyle = this.colours[colour];
      context.globalAlpha = strength * (node && this.isDim(node) ? 0.28 : 1);
      if (inner < 8) return context.fillRect(x, y, inner, ROW - 1);
      context.beginPath();
      context.roundRect(x, y, inner, ROW - 1, 3);
      context.fill();
    };
    if (!node) return fill("same", 0.6);
    if (this.profile.base) {
      const change = (node.value - node.base) / (Math.abs(node.value) + Math.abs(node.base) || 1);
      fill("same", 1);
      fill(change > 0 ? "more" : "less", Math.min(1, 2 * Math.abs(change)));
    } else if (node.fn) {
      const { kind, fileNumber } = this.profile.functions[node.fn];
      fill(kind, 1 - 0.06 * (fileNumber % 4)); // So that a change of file shows.
    } else {
      fill("same", 1);
    }
    if (node === this.cursor && this.cursorShown) {
      context.globalAlpha = 1;
      context.strokeStyle = this.colours.ink;
      context.lineWidth = 2;
      context.strokeRect(x + 1, y + 1, Math.max(inner - 2, 1), ROW - 3);
    }
  }

  label({ node, x, width }, y) {
    const label = element("div", { className: this.isDim(node) ? "label dim" : "label" });
    Object.assign(label.style, { left: `${x}px`, top: `${y}px`, width: `${width - 1}px` });
    if (!node) {
      label.append(width > 110 ? "narrower frames" : "…");
      return label;
    }
    const { type, all } = this.tree.totals;
    const name = this.nameOf(node);
    let room = width - 8 - name.length * LETTER;
    // Of a qualified name, the last part says most.
    const isPython = /\.py$/.test(this.profile.functions[node.fn].file);
    label.append(room < -16 && isPython ? name.slice(name.lastIndexOf(".") + 1) : name);
    const amount = this.profile.base
      ? changeText(node.value, node.base, type)
      : shareText(node.value, all.value, type);
    for (const extra of [amount, shortPath(this.profile.functions[node.fn].file)]) {
      room -= 8 + extra.length * LETTER * 0.9;
      if (extra && room > 0) label.append(element("span", {}, extra));
    }
    return label;
  }

  nameOf(node) {
    return node.fn ? this.profile.functions[node.fn].name : "All";
  }

  boxAt(event) {
    const { left, top } = this.window.getBoundingClientRect();
    const x = event.clientX - left;
    const row = this.rows[Math.floor((event.clientY - top + this.box.scrollTop) / ROW)];
    return row?.find((box) => x >= box.x && x < box.x + box.width);
  }

  hover(event) {
    const node = this.boxAt(event)?.node;
    this.window.style.cursor = node ? "pointer" : "";
    if (node) this.describe(node, event.clientX, event.clientY);
    else hideTooltip();
  }

  describe(node, x, y) {
    const { type, all } = this.tree.totals;
    const { file, line, kind } = this.profile.functions[node.fn];
    const amountName = this.tree.inverted && node.depth === 1 ? "Self" : "Total";
    const rows = [[amountName, shareText(node.value, all.value, type)]];
    if (this.profile.base) {
      rows.push(["Before", shareText(node.base, all.base, type)]);
      rows.push(["Change", changeText(node.value, node.base, type)]);
    } else if (node.fn && !this.tree.inverted) {
      rows.push(["Self", shareText(this.tree.selfOf(node).value, all.value, type)]);
    }
    if (node.depth > this.zoomed.depth && this.zoomed.parent && !this.profile.base) {
      const whole = this.zoomed.value;
      rows.push(["Of zoom", `${shareText(node.value, whole, type)} of ${amountText(whole, type)}`]);
    }
    const heading = [
      element("h2", {}, node.fn && swatch(kind), this.nameOf(node)),
      element("p", { className: "faint" }, placeText(file, line)),
    ];
    showTooltip(x, y, heading, rows);
  }

  enter(node) {
    if (node) this.actions.zoom(pathTo(node));
  }

  hideCursor() {
    hideTooltip();
    if (!this.cursorShown) return;
    this.cursorShown = false;
    this.draw();
  }

  moveTo(node) {
    if (!node || !this.rows.length) return;
    this.cursor = node;
    this.cursorShown = true;
    const y = node.depth * ROW;
    this.layOut(node.depth + ROWS_AHEAD);
    const least = y + ROW - this.box.clientHeight;
    this.box.scrollTop = Math.min(Math.max(this.box.scrollTop, least), y);
    this.draw();
    const { left, top } = this.window.getBoundingClientRect();
    const x = this.rows[node.depth]?.find((box) => box.node === node)?.x ?? 0;
    this.describe(node, left + x, top + y - this.box.scrollTop + 4);
  }

  widestLeafUnder(top) {
    const least = (NARROWEST_BOX * this.zoomed.width) / this.box.clientWidth;
    let node = top.depth < this.zoomed.depth ? this.zoomed : top;
    while (this.tree.childrenOf(node)[0]?.width >= least) node = node.children[0];
    return node;
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const { cursor } = this;
    const nodesAt = (depth) => (this.rows[depth] ?? []).map((box) => box.node).filter(Boolean);
    const row = nodesAt(cursor.depth);
    const moves = new Map([
      ["ArrowUp", cursor.parent],
      ["ArrowDown", nodesAt(cursor.depth + 1).find((node) => node.parent === cursor)],
      ["ArrowLeft", row[row.indexOf(cursor) - 1]],
      ["ArrowRight", row[row.indexOf(cursor) + 1]],
    ]);
    if (event.key === "Home") moves.set("Home", this.zoomed);
    if (event.key === "End") moves.set("End", this.widestLeafUnder(cursor));
    if (event.key === "Enter") this.enter(cursor);
    else if (!moves.has(event.key)) return;
    event.preventDefault();
    this.moveTo(moves.get(event.key) ?? this.cursor);
  }
}
