// The flame graph, with its root at the top.
/** @import { Branch } from "../model/call_graph.js" */
/** @import { Store } from "../model/state.js" */
/** @import { Box } from "./flame_layout.js" */
import { SITE_CUT, SITE_INLINED, SITE_KERNEL, SITE_LABEL } from "../data/stacks.js";
import { element, freshContext, onKeys, onResize, piece } from "../ui/dom.js";
import { amountText, counted, percentText } from "../ui/figures.js";
import { colorOf, shadeOf } from "../ui/palette.js";
import { showTooltipsOver } from "../ui/tooltip.js";
import { layOutFlame } from "./flame_layout.js";

const FRAME_HEIGHT = 18, TEXT_INSET = 4, HATCH_SIZE = 6;

/** @type {[number, string][]} the colour of a frame goes by the first of these flags that it has */
const FRAME_KINDS = [
  [SITE_CUT, "cut"], [SITE_LABEL, "label"], [SITE_KERNEL, "kernel"], [SITE_INLINED, "inlined"]];

export class FlameView {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    /** @type {Box[][]} */
    this.boxes = [];
    /** @type {number[]} the path of the frame that the keyboard is on */
    this.cursor = [];
    /** @type {number[] | undefined} */
    this.shownPath = undefined;

    this.canvas = element("canvas");
    this.content = element("div", {}, this.canvas);
    this.focus = element("div", { "id": "flame", "tabindex": 0, "role": "application",
      "aria-label": "Flame graph: the arrow keys move, and Enter zooms" }, this.content);
    this.status = element("div", { "id": "frame", "aria-live": "polite" });
    const legend = ["user", "inlined", "kernel", "cut", "guessed"].map(
      (kind) => piece(`key ${kind}`, kind));
    this.root = element("div", { class: "stacked" }, this.focus,
      element("div", { class: "foot" }, this.status, piece("legend", ...legend)));

    this.focus.addEventListener("scroll", () => this.#paint());
    this.focus.addEventListener("focus", () => this.#paint());
    onResize(this.focus, () => this.#paint());
    onKeys(this.focus, ({ key }) => this.#takeKey(key));
    showTooltipsOver(this.canvas, (event) => {
      const { branch, slivers } = this.#boxAt(event) ?? {};
      if (!slivers) return this.#describe(branch);
      return [`${counted(slivers.length, "frame")} too narrow to draw; the call tree has them`];
    });
    this.canvas.addEventListener("click", (event) => this.#zoomTo(this.#boxAt(event)?.branch));
  }

  draw() {
    const { path } = this.store.state, isNew = path !== this.shownPath;
    if (isNew) this.cursor = this.shownPath = path;
    this.#paint();
    if (isNew) this.#reveal(this.store.graph.follow(path).depth);
  }

  /** @param {number} depth */
  #reveal(depth) {
    const top = depth * FRAME_HEIGHT, { scrollTop, clientHeight } = this.focus;
    if (top < scrollTop || top + FRAME_HEIGHT > scrollTop + clientHeight)
      this.focus.scrollTop = top - clientHeight / 3;
    this.#paint();
  }

  #paint() {
    const { graph, state } = this.store, { clientWidth, clientHeight } = this.focus;
    const rowsInView = Math.ceil(clientHeight / FRAME_HEIGHT) + 1;
    const zoomed = graph.follow(state.path), cursor = graph.follow(this.cursor);
    const firstRow = () => Math.floor(this.focus.scrollTop / FRAME_HEIGHT);
    this.boxes = layOutFlame(graph, zoomed, clientWidth, firstRow() + 2 * rowsInView);
    // A zoom must not move the frame that was clicked, so the graph stays as tall as is scrolled.
    const rowCount = Math.max(this.boxes.length,
      zoomed.depth >= firstRow() ? (this.focus.scrollTop + clientHeight) / FRAME_HEIGHT : 0);
    this.content.style.height = `${rowCount * FRAME_HEIGHT}px`;

    const context = freshContext(this.canvas, clientWidth, clientHeight);
    const first = firstRow(), { scrollTop } = this.focus, hatch = makeHatch(context);
    context.font = `11px ${getComputedStyle(this.canvas).getPropertyValue("--monospace")}`;
    const letterWidth = context.measureText("m").width;
    this.boxes.slice(first, first + rowsInView).forEach((row, i) => {
      const y = (first + i) * FRAME_HEIGHT - scrollTop;
      context.globalAlpha = first + i < zoomed.depth ? 0.6 : 1;
      for (const box of row) this.#paintBox(context, box, y, hatch, letterWidth);
      const box = row.find(({ branch }) => branch === cursor);
      if (!box || !(cursor.parent || this.focus.matches(":focus-visible"))) return;
      context.strokeStyle = colorOf("ink");
      context.lineWidth = 2;
      context.strokeRect(box.x + 1, y + 1, Math.max(box.width - 2, 1), FRAME_HEIGHT - 3);
    });
    this.status.replaceChildren(...this.#describe(cursor).map((part) => piece("", part)));
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {number} y
   * @param {CanvasPattern} hatch
   * @param {number} letterWidth
   */
  #paintBox(context, { branch, slivers = [], x, width }, y, hatch, letterWidth) {
    const inner = width > 3 ? width - 1 : width;
    context.fillStyle = branch ? this.#colorOf(branch) : colorOf("rule");
    context.fillRect(x, y, inner, FRAME_HEIGHT - 1);
    if (branch?.guessed.weight) {
      context.fillStyle = hatch;
      context.fillRect(x, y, inner * branch.guessed.weight / branch.total.weight, FRAME_HEIGHT - 1);
    }
    const room = width - 2 * TEXT_INSET, letters = Math.floor(room / letterWidth);
    if (letters < 3) return;
    const name = branch ? this.store.profile.functions[branch.func]?.name ?? "all"
      : counted(slivers.length, "narrow frame");
    const text = name.length > letters ? `${name.slice(0, letters - 1)}…` : name;
    context.fillStyle = colorOf("frame-ink");
    context.fillText(text, x + TEXT_INSET, y + FRAME_HEIGHT - 5, room);
  }

  /** @param {Branch} branch */
  #colorOf({ func, flags, parent }) {
    const { profile, search } = this.store;
    if (!parent) return colorOf("rule");
    if (search.hasFunction[func]) return colorOf("match");
    const kind = FRAME_KINDS.find(([flag]) => flags & flag)?.[1] ?? "user";
    return shadeOf(kind, profile.functions[func].key);
  }

  /** @param {Branch | undefined} branch */
  #describe(branch) {
    if (!branch) return [];
    const { profile, selection: { all, event } } = this.store;
    const { name, module } = profile.functions[branch.func] ?? { name: "all", module: "" };
    const { total, self, guessed, flags } = branch;
    const marks = [
      module,
      flags & SITE_INLINED && "inlined",
      flags & SITE_CUT && "the outer frames of these stacks are missing",
      guessed.count && `guessed in ${percentText(guessed, total)}`,
    ].filter(Boolean);
    return [
      piece("name", name),
      `${percentText(total, all)}: ${amountText(total, event)}`,
      ...self.count ? [`self ${percentText(self, all)}`] : [],
      ...marks.length ? [piece("faint", marks.join(", "))] : [],
    ];
  }

  /** @param {MouseEvent} event */
  #boxAt({ offsetX, offsetY }) {
    const row = this.boxes[Math.floor((offsetY + this.focus.scrollTop) / FRAME_HEIGHT)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
  }

  /** @param {Branch | null | undefined} branch */
  #zoomTo(branch) {
    if (branch) this.store.change({ path: branch.path, func: branch.func });
  }

  /** @param {string} key */
  #takeKey(key) {
    const { graph, state } = this.store, branch = graph.follow(this.cursor);
    const drawn = (/** @type {number} */ depth) =>
      (this.boxes[depth] ?? []).flatMap((box) => box.branch ?? []);
    const row = drawn(branch.depth), place = row.indexOf(branch);
    const moves = new Map([
      ["ArrowUp", branch.parent],
      ["ArrowDown", drawn(branch.depth + 1).find(({ parent }) => parent === branch)],
      ["ArrowLeft", row[place - 1]],
      ["ArrowRight", row[place + 1]],
      ["Home", graph.root],
    ]);
    const next = moves.get(key);
    if (next) {
      this.cursor = next.path;
      this.store.change({ func: next.func }, "replace");
      this.#reveal(next.depth);
    } else if (key === "Enter") {
      this.#zoomTo(branch);
    } else if (key === "Backspace") {
      this.#zoomTo(graph.follow(state.path).parent);
    } else {
      return moves.has(key);
    }
    return true;
  }
}

/**
 * The stripes over a guessed frame.
 * @param {CanvasRenderingContext2D} context
 */
function makeHatch(context) {
  const tile = element("canvas", { width: HATCH_SIZE, height: HATCH_SIZE });
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.fillStyle = colorOf("hatch");
  for (let y = 0; y < HATCH_SIZE; y++) {
    for (const x of [HATCH_SIZE - y, HATCH_SIZE - y + 1]) pen.fillRect(x % HATCH_SIZE, y, 1, 1);
  }
  return /** @type {CanvasPattern} */ (context.createPattern(tile, "repeat"));
}
