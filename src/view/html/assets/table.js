// The sortable table of functions.
import { amountCell, changeCell, functionRow } from "./cells.js";
import { byId, element } from "./dom.js";
import { countText } from "./words.js";

const ROWS_AT_A_TIME = 100;

function tableColumns(profile) {
  const amount = (title, part) => ({
    title,
    key: (row) => row[part].value,
    cell: (totals, row) => amountCell(totals, row[part]),
  });
  const change = (title, part) => ({
    title,
    key: (row) => Math.abs(row[part].value - row[part].base),
    cell: (totals, row) => changeCell(totals, row[part]),
  });
  const name = { title: "Function", key: (row) => profile.functions[row.key].name.toLowerCase() };
  return profile.base
    ? [
        change("Self change", "self"),
        change("Total change", "total"),
        amount("Total", "total"),
        name,
      ]
    : [amount("Self", "self"), amount("Total", "total"), name];
}

export class FunctionTable {
  constructor(profile, actions) {
    this.profile = profile;
    this.actions = actions;
    this.columns = tableColumns(profile);
    this.sorted = this.columns[0];
    this.descending = true;
    this.headings = this.columns.map((column) => {
      const onclick = () => this.sortBy(column);
      return element("th", {}, element("button", { type: "button", onclick }, column.title));
    });
    this.body = element("tbody");
    byId("table").append(element("thead", {}, element("tr", {}, ...this.headings)), this.body);
    byId("more").onclick = () => this.showMore();
  }

  sortBy(column) {
    this.descending = column === this.sorted ? !this.descending : Boolean(column.cell);
    this.sorted = column;
    this.show(this.totals, this.matches);
  }

  show(totals, matches) {
    Object.assign(this, { totals, matches });
    const sign = this.descending ? -1 : 1;
    this.rows = totals
      .byFunction()
      .filter((row) => !matches || matches[row.key])
      .map((row) => ({ row, key: this.sorted.key(row) }))
      .sort(
        (a, b) =>
          sign * ((a.key > b.key) - (a.key < b.key)) || b.row.total.width - a.row.total.width,
      )
      .map(({ row }) => row);
    this.columns.forEach((column, i) => {
      const order = this.descending ? "descending" : "ascending";
      this.headings[i].ariaSort = column === this.sorted ? order : null;
    });
    this.body.replaceChildren();
    this.showMore();
  }

  showMore() {
    const shown = this.body.children.length;
    this.rows.slice(shown, shown + ROWS_AT_A_TIME).forEach((row, i) => {
      const cells = this.columns.map((column) => column.cell?.(this.totals, row));
      this.body.append(functionRow(this.profile, row.key, cells, this.actions.choose, shown + i));
    });
    const left = this.rows.length - this.body.children.length;
    byId("more").hidden = !left;
    byId("more").textContent = `Show more (${countText(left)} left)`;
    this.mark(this.chosen);
  }

  mark(chosen) {
    this.chosen = chosen;
    [...this.body.children].forEach((row, i) => {
      row.ariaCurrent = this.rows[i].key === chosen ? "true" : null;
    });
  }
}
