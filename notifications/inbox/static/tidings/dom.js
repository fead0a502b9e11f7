// Everything is built node by node and no HTML is parsed, so text stays text, also under Trusted Types.

const ICONS = {
  archive: "M3.5 5h17v4h-17zM5 9v9.5a1 1 0 0 0 1 1h12a1 1 0 0 0 1-1V9M10 13h4",
  back: "M14.5 5.5 8 12l6.5 6.5",
  bell: "M6 10a6 6 0 0 1 12 0c0 4 1 5.5 2 7H4c1-1.5 2-3 2-7zM10 20.3a2.6 2.6 0 0 0 4 0",
  close: "M6 6l12 12M18 6 6 18",
  read: "M5 12.5l4.5 4.5L19 7.5",
  readAll: "M2.5 12.5 7 17l9-9.5M12 16l1 1 9-9.5",
  sliders: "M4 7.5h9m4 0h3M4 16.5h3m4 0h9M13 7.5a2 2 0 1 0 4 0 2 2 0 1 0-4 0M7 16.5a2 2 0 1 0 4 0 2 2 0 1 0-4 0",
  unarchive: "M3.5 5h17v4h-17zM5 9v9.5a1 1 0 0 0 1 1h12a1 1 0 0 0 1-1V9M12 16.5V12m-2 2 2-2 2 2",
  unread: "M8 12a4 4 0 1 0 8 0 4 4 0 1 0-8 0",
};

/** Functions among the attributes are listeners; false and null leave an attribute or a child out. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add(name);
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export function iconButton(name, label, click, attributes = {}) {
  return element("button", { class: "tool", title: label, "aria-label": label, click, ...attributes }, icon(name));
}

/** Runs `redraw`, then gives the focus back to the control that has the same `data-focus`, or to `fallback()`. */
export function keepingFocus(container, redraw, fallback) {
  const focused = container.contains(container.getRootNode().activeElement) && container.getRootNode().activeElement;
  redraw();
  if (!focused || container.getRootNode().activeElement === focused) return;
  const twin = [...container.querySelectorAll("[data-focus]")].find((each) => each.dataset.focus === focused.dataset.focus);
  (twin ?? fallback())?.focus({ preventScroll: true });
}

/** The address as the browser would read it, or null unless its scheme is one of these. */
export function safeUrl(text, schemes) {
  const url = typeof text === "string" && text && URL.canParse(text, document.baseURI) && new URL(text, document.baseURI);
  return url && schemes.includes(url.protocol) ? url.href : null;
}
