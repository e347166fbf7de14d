export const $ = (id) => document.getElementById(id);

// Strings among the children become text, never markup. Children that are false or blank are left out.
export function element(tag, attributes = {}, ...children) {
  const isSvg = ["polygon", "polyline", "circle", "text"].includes(tag);
  const made = isSvg
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== null && value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

// Replaces an element's children if its `contents` have changed, and says whether so. Redrawing
// what has not changed would take the focus from it.
export function redraw(parent, contents, children) {
  const key = JSON.stringify(contents);
  if (parent.drawn === key) return false;
  parent.drawn = key;
  parent.replaceChildren(...children());
  return true;
}

export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
