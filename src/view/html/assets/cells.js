// The cells and rows that the tables share.
import { element, faint, swatch } from "./dom.js";
import { amountText, changeTexts, percentText, placeText, shortPath } from "./words.js";

const cell = (className, [amount, share]) =>
  element("td", { className }, `${amount} `, element("span", {}, share));

export function amountCell(totals, { value }) {
  if (!value) return cell("amount faint", ["–", ""]);
  const whole = totals.all.value;
  const made = cell("amount", [amountText(value, totals.type), percentText(value, whole)]);
  made.style.setProperty("--share", `${Math.min(100, Math.abs((100 * value) / whole))}%`);
  return made;
}

export function changeCell(totals, { value, base }) {
  if (value === base) return cell("amount faint", ["–", ""]);
  return cell(value > base ? "amount up" : "amount down", changeTexts(value, base, totals.type));
}

// A row that a click or Enter chooses. The arrow keys move between rows, and Tab passes all but
// the first.
export function functionRow(profile, fn, cells, choose, position) {
  const { name, file, line, kind } = profile.functions[fn];
  const title = `${name}\n${placeText(file, line)}`;
  const place = faint(placeText(shortPath(file), line));
  const nameCell = element("td", { className: "name", title }, swatch(kind), name, place);
  const row = element("tr", { tabIndex: position ? -1 : 0 }, ...cells, nameCell);
  row.onclick = () => choose(fn);
  row.onkeydown = (event) => {
    if (event.key === "Enter") choose(fn);
    else if (event.key === "ArrowDown") row.nextElementSibling?.focus();
    else if (event.key === "ArrowUp") row.previousElementSibling?.focus();
    else return;
    event.preventDefault();
  };
  return row;
}
