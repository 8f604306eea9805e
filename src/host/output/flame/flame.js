// Zoom, search and scrolling in a flame graph that flame_graph.c drew. No text from a recording is
// ever part of this script: it reads names from the document and writes them back only as text.
//
// The page itself never scrolls. A headless browser's screenshot is of the top of the page, and is
// blank wherever that has been scrolled out of the window. So the frames move into a pane below
// the header, which is no taller than the window and scrolls by itself.

// In pixels. flame_graph.c has the same figures.
const MARGIN = 12;
const ROW_HEIGHT = 17;
const FOOTER_HEIGHT = 12;
const LETTER_WIDTH = 6.7;
const TEXT_INSET = 4;
const LEAST_VISIBLE_WIDTH = 2;

const CONTROLS_WIDTH = 480;
const LEAST_PAGE_WIDTH = 720;
const SCROLLBAR_HEIGHT = 20;

/**
 * @typedef {object} Box
 * @property {Element} group
 * @property {Element} rect
 * @property {Element} text
 * @property {string} name
 * @property {string} figures what follows the name in its tooltip
 * @property {number} depth
 * @property {number} start in the unit of its width, which is the profile's
 * @property {number} width
 */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Element} element
 * @param {Record<string, string | number>} attributes
 */
function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
function addHtml(parent, tag, properties) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  parent.append(Object.assign(element, properties));
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * @param {Element} parent
 * @param {string} tag
 */
function addSvg(parent, tag) {
  return parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
}

/**
 * @param {Element} group
 * @returns {Box}
 */
function readBox(group) {
  const [title, rect, text] = group.children;
  const [depth, start, width] = (group.getAttribute("data-box") ?? "").split(" ").map(Number);
  const tip = title.textContent ?? "";
  const cut = tip.lastIndexOf(" (");
  const [name, figures] = [tip.slice(0, cut), tip.slice(cut)];
  return { group, rect, text, name, figures, depth, start, width };
}

const svg = document.documentElement;
const summary = byId("details").textContent;
const imageHeight = Number(svg.getAttribute("height"));
const headerHeight = Number(byId("header").children[0].getAttribute("height"));
const boxes = new Map([...byId("frames").children].map((group) => [group, readBox(group)]));
/** @type {Box | undefined} */
const root = [...boxes.values()][0];

// As an image the graph leaves out the rows that have only slivers. The pane can scroll to them.
const framesHeight = Number(svg.dataset.height) - headerHeight;

const paneHolder = addSvg(svg, "foreignObject");
const pane = addHtml(paneHolder, "div", { id: "pane", tabIndex: 0 });
const canvas = addSvg(pane, "svg");
const controlsHolder = addSvg(byId("header"), "foreignObject");
const controls = addHtml(controlsHolder, "div", { id: "controls" });
const matched = addHtml(controls, "span", { id: "matched" });
const field = addHtml(controls, "input", { id: "search", placeholder: "Search" });
const reset = addHtml(controls, "button", { id: "reset", textContent: "Reset zoom" });

/** @type {Box | undefined} */
let focused = root;
let pageWidth = 0;
let printing = false;

/**
 * @param {string} name
 * @param {number} pixels
 */
function fit(name, pixels) {
  const room = Math.floor(pixels / LETTER_WIDTH);
  if (room < 3) return "";
  const letters = [...name];
  return letters.length <= room ? name : letters.slice(0, room - 1).join("") + "\u2026";
}

/**
 * The part of a box that lies above or below `target`, as fractions of that one's width.
 * @param {Box} box
 * @param {Box} target
 */
function extent(box, target) {
  const start = (box.start - target.start) / target.width;
  const end = (box.start + box.width - target.start) / target.width;
  return { start: Math.max(start, 0), end: Math.min(end, 1) };
}

/** The image's height, or more where zooming has made higher rows wide enough to see. */
function wantedHeight() {
  let rows = 0;
  for (const box of boxes.values()) {
    const { start, end } = extent(box, focused ?? box);
    if ((end - start) * pageWidth >= LEAST_VISIBLE_WIDTH) rows = Math.max(rows, box.depth + 1);
  }
  return Math.max(imageHeight, headerHeight + rows * ROW_HEIGHT + FOOTER_HEIGHT);
}

function fitWindow() {
  pageWidth = Math.max(innerWidth, LEAST_PAGE_WIDTH);
  const room = innerHeight - (innerWidth < pageWidth ? SCROLLBAR_HEIGHT : 0);
  const height = Math.min(wantedHeight(),
    printing ? Infinity : Math.max(room, headerHeight + 3 * ROW_HEIGHT));
  const top = imageHeight - framesHeight;

  set(svg, { width: pageWidth, height, viewBox: `0 0 ${pageWidth} ${height}` });
  set(paneHolder, { width: pageWidth, height });
  set(pane, { style: `margin-top: ${headerHeight}px; height: ${height - headerHeight}px` });
  set(canvas, { width: pageWidth, height: framesHeight });
  set(canvas, { viewBox: `0 ${top} ${pageWidth} ${framesHeight}` });
  set(controlsHolder, { x: pageWidth - MARGIN - CONTROLS_WIDTH, y: 8 });
  set(controlsHolder, { width: CONTROLS_WIDTH, height: 26 });
  set(byId("legend"), { transform: `translate(${pageWidth})` });
}

/** @param {Box | undefined} target which only an empty graph lacks */
function zoom(target) {
  focused = target;
  reset.disabled = target === root;
  fitWindow();
  if (!target) return;
  const pixels = pane.clientWidth - 2 * MARGIN;
  for (const box of boxes.values()) {
    const { start, end } = extent(box, target);
    box.group.classList.toggle("hidden", end <= start);
    box.group.classList.toggle("outer", box.depth < target.depth);
    if (end <= start) continue;
    const x = MARGIN + start * pixels;
    const width = (end - start) * pixels;
    set(box.rect, { x, width: width > 3 ? width - 0.7 : width });
    set(box.text, { x: x + TEXT_INSET });
    box.text.textContent = fit(box.name, width - 2 * TEXT_INSET);
  }
}

/** @param {string} text */
function patternOf(text) {
  try {
    return new RegExp(text, text === text.toLowerCase() ? "i" : "");
  } catch {
    return null;
  }
}

/** @param {string} text a part of a name, or a regular expression */
function search(text) {
  const pattern = patternOf(text);
  let covered = 0;
  let end = 0;
  for (const box of boxes.values()) {
    const named = box.name.includes(text) || Boolean(pattern?.test(box.name));
    const match = named && text !== "" && box !== root;
    box.group.classList.toggle("match", match);
    if (!match || box.start < end) continue;
    covered += box.width;
    end = box.start + box.width;
  }
  const percent = root ? 100 * covered / root.width : 0;
  matched.textContent = text ? `Matched: ${percent.toFixed(1)}%` : "";
}

/** @param {Box | undefined} box */
function describe(box) {
  const room = pageWidth - 2 * MARGIN - (box?.figures.length ?? 0) * LETTER_WIDTH;
  byId("details").textContent = box ? fit(box.name, room) + box.figures : summary;
  byId("legend").style.display = box ? "none" : "";
}

/** @param {Event} event */
function boxOf(event) {
  const group = event.target instanceof Element ? event.target.parentElement : null;
  return group ? boxes.get(group) : undefined;
}

svg.addEventListener("mouseover", (event) => describe(boxOf(event)));
svg.addEventListener("click", (event) => boxOf(event) && zoom(boxOf(event)));
reset.addEventListener("click", () => zoom(root));
field.addEventListener("input", () => search(field.value));
addEventListener("resize", () => zoom(focused));
for (const type of ["beforeprint", "afterprint"]) {
  addEventListener(type, () => {
    printing = type === "beforeprint";
    zoom(focused);
  });
}
addEventListener("keydown", (event) => {
  const find = event.key === "f" && (event.ctrlKey || event.metaKey);
  if (find || (event.key === "/" && event.target !== field)) {
    event.preventDefault();
    field.select();
    field.focus();
  } else if (event.key === "Escape") {
    search(field.value = "");
    zoom(root);
    pane.focus();
  }
});

canvas.append(byId("frames"));
svg.append(byId("header"));
zoom(root);
search(field.value = new URLSearchParams(location.search).get("s") ?? "");
// The arrow keys scroll what has the focus. A graph within another page leaves that to the reader.
if (window === parent) pane.focus();
