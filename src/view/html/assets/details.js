// One function: its hot lines, its callers and its callees.
import { amountCell, changeCell, functionRow } from "./cells.js";
import { byId, element, faint, swatch } from "./dom.js";
import { changeText, countText, placeText, shareText } from "./words.js";

const MOST_NEIGHBOURS = 30;
const MOST_LINES = 40;

const heaviestFirst = (rows) => rows.sort((a, b) => b.total.width - a.total.width);

function tallyCells(totals, tally) {
  return [amountCell(totals, tally), totals.bases && changeCell(totals, tally)];
}

function detailsPart(id, title, rows, leftOut) {
  if (!rows.length) return [];
  return [
    element("h3", {}, title),
    element("table", { id }, element("tbody", {}, ...rows)),
    leftOut > 0 && element("p", { className: "faint" }, `and ${countText(leftOut)} smaller ones`),
  ];
}

function neighbours(totals, id, title, groups, choose) {
  const rows = heaviestFirst(groups)
    .slice(0, MOST_NEIGHBOURS)
    .map(({ key, total }, i) =>
      functionRow(totals.profile, key, tallyCells(totals, total), choose, i),
    );
  return detailsPart(id, title, rows, groups.length - MOST_NEIGHBOURS);
}

// With source text, in the file's order and among their neighbours; without, the hottest first.
function hotLines(totals, { file, source }, groups) {
  const known = heaviestFirst(groups.filter((group) => group.line > 0));
  const hot = new Map(known.slice(0, MOST_LINES).map((group) => [group.line, group]));
  const numbers = new Set(hot.keys());
  for (const line of source ? hot.keys() : []) {
    for (let near = line - 2; near <= line + 2; near++) if (near in source) numbers.add(near);
  }
  const lines = source ? [...numbers].sort((a, b) => a - b) : [...numbers];
  const texts = lines.map((line) => source?.[line] ?? "");
  const indent = Math.min(...texts.map((text) => text.search(/\S/)).filter((at) => at >= 0));
  const blank = () => tallyCells(totals, { value: 0, base: 0 }).map((c) => c && element("td"));
  const rows = lines.map((line, i) => {
    const group = hot.get(line);
    const self =
      group?.self.value && `${shareText(group.self.value, totals.all.value, totals.type)} self`;
    return element(
      "tr",
      { className: source && i && lines[i - 1] !== line - 1 ? "gap" : "", title: self || "" },
      ...(group ? tallyCells(totals, group.total) : blank()),
      element(
        "td",
        { className: "number", title: placeText(file, line) },
        source ? `${line}` : `line ${line}`,
      ),
      source
        ? element(
            "td",
            { className: `name code ${group ? "" : "faint"}`, title: texts[i].trim() },
            texts[i].slice(indent),
          )
        : element("td", { className: "name" }, self && faint(self)),
    );
  });
  return detailsPart("lines", "Hot lines", rows, known.length - MOST_LINES);
}

function sumsText(totals, row) {
  const text = ({ value, base }) =>
    shareText(value, totals.all.value, totals.type) +
    (totals.bases ? `, ${changeText(value, base, totals.type)}` : "");
  return row ? `Total ${text(row.total)}\nSelf ${text(row.self)}` : "Not in this selection.";
}

export function showDetails(totals, chosen, actions) {
  const panel = byId("details");
  if (!chosen) return panel.replaceChildren(element("p", { className: "faint" }, "No function."));
  const fn = totals.profile.functions[chosen];
  const { callers, callees, lines } = totals.around(chosen);
  const row = totals.byFunction().find(({ key }) => key === chosen);
  const hadFocus = panel.contains(document.activeElement);
  const onclick = () => actions.reveal(chosen);
  const parts = [
    row && element("button", { type: "button", id: "reveal", onclick }, "Show in graph"),
    element("h2", {}, swatch(fn.kind), fn.name),
    element("p", { className: "faint" }, placeText(fn.file, fn.line)),
    element("p", { id: "sums" }, sumsText(totals, row)),
    ...hotLines(totals, fn, lines),
    ...neighbours(totals, "callers", "Called by", callers, actions.choose),
    ...neighbours(totals, "callees", "Calls", callees, actions.choose),
  ];
  panel.replaceChildren(...parts.filter(Boolean));
  panel.scrollTop = 0;
  if (hadFocus) panel.querySelector("tr[tabindex], button")?.focus({ preventScroll: true });
}
