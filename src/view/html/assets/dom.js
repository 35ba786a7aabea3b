// Building the document. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const faint = (text) => element("span", { className: "faint" }, text);

// `colour` names one of theme.css's.
export function swatch(colour) {
  const made = element("i", { className: "swatch" });
  made.style.background = `var(--${colour})`;
  return made;
}

export function fillLegend(list, entries) {
  list.replaceChildren(...entries.map(([colour, text]) => element("li", {}, swatch(colour), text)));
}

// Buttons of which one is pressed. Returns the function that shows which.
export function fillSwitch(group, choices, choose) {
  const buttons = choices.map(([value, text, title = ""]) =>
    element("button", { type: "button", title, onclick: () => choose(value) }, text),
  );
  group.replaceChildren(...buttons);
  return (current) => {
    buttons.forEach((button, i) => {
      button.setAttribute("aria-pressed", choices[i][0] === current);
    });
  };
}

// A canvas knows no variables, so it needs their present values.
export function resolveColours(names) {
  const probes = names.map(swatch);
  document.body.append(...probes);
  const colours = probes.map((probe) => getComputedStyle(probe).backgroundColor);
  for (const probe of probes) probe.remove();
  return Object.fromEntries(names.map((name, i) => [name, colours[i]]));
}

// Clears the canvas, and returns a context that draws sharply in CSS pixels.
export function blankCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

export function showTooltip(x, y, heading, rows) {
  const tooltip = byId("tooltip");
  const terms = rows.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]);
  tooltip.replaceChildren(...heading, element("dl", {}, ...terms));
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const right = document.documentElement.clientWidth - width - 8;
  const top = y + 20 + height < innerHeight ? y + 20 : y - height - 14;
  tooltip.style.left = `${Math.max(8, Math.min(x + 12, right))}px`;
  tooltip.style.top = `${Math.max(8, top)}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
