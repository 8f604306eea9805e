// Zooms the differential flame graph, and moves through its frames. diff.css places them.

/**
 * @typedef {object} DiffFrame
 * @property {HTMLElement} element
 * @property {number} depth
 * @property {number} start from 0 to 1, like the width
 * @property {number} width
 * @property {DiffFrame | undefined} caller
 */

/**
 * The frames are in the document each before its callees, and from left to right.
 * @param {HTMLElement} graph
 */
function readFrames(graph) {
  /** @type {DiffFrame[]} */
  const path = [];
  return [...graph.querySelectorAll("div")].map((element) => {
    const [depth, start, width] = ["--depth", "--start", "--width"].map((name) =>
      Number(element.style.getPropertyValue(name)),
    );
    path[depth] = { element, depth, start, width, caller: path[depth - 1] };
    return path[depth];
  });
}

/**
 * Whether `inner` is `outer`, or is called by it.
 * @param {DiffFrame} inner
 * @param {DiffFrame} outer
 */
function isWithin(inner, outer) {
  const middle = inner.start + inner.width / 2;
  return inner.depth >= outer.depth && middle > outer.start && middle < outer.start + outer.width;
}

/**
 * The frame that an arrow key leads to, if any.
 * @param {DiffFrame[]} shown
 * @param {DiffFrame} from
 * @param {string} key
 */
function neighbour(shown, from, key) {
  if (key === "ArrowUp") return from.caller;
  if (key === "ArrowDown") {
    return shown.filter((frame) => frame.caller === from).sort((a, b) => b.width - a.width)[0];
  }
  const row = shown.filter((frame) => frame.depth === from.depth);
  return row[row.indexOf(from) + (key === "ArrowRight" ? 1 : -1)];
}

/**
 * @param {HTMLElement} graph
 * @param {HTMLElement} caption tells of the frame at the pointer or the keyboard's cursor
 */
export function startGraph(graph, caption) {
  const frames = readFrames(graph);
  const [name, figures] = [0, 1].map(() => caption.appendChild(document.createElement("span")));
  let shown = frames;
  let chosen = frames[0];

  /** @param {DiffFrame} frame */
  function describe(frame) {
    name.textContent = frame.element.textContent;
    figures.textContent = ` (${frame.element.title})`;
  }

  /** @param {DiffFrame} frame */
  function choose(frame) {
    chosen.element.classList.remove("chosen");
    chosen = frame;
    frame.element.classList.add("chosen");
    describe(frame);
  }

  /** @param {DiffFrame} target */
  function zoom(target) {
    for (const frame of frames) {
      frame.element.hidden = !isWithin(frame, target) && !isWithin(target, frame);
    }
    shown = frames.filter((frame) => !frame.element.hidden);
    graph.style.setProperty("--from", String(target.start));
    graph.style.setProperty("--span", String(target.width));
  }

  /** @param {Event} event */
  const frameAt = (event) => frames.find((frame) => frame.element === event.target);

  graph.addEventListener("mouseover", (event) => {
    const frame = frameAt(event);
    if (frame) describe(frame);
  });
  graph.addEventListener("click", (event) => {
    const frame = frameAt(event);
    if (!frame) return;
    choose(frame);
    zoom(frame);
  });
  graph.addEventListener("keydown", (event) => {
    if (!chosen || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter") zoom(chosen);
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    choose(neighbour(shown, chosen, event.key) ?? chosen);
    chosen.element.scrollIntoView({ block: "nearest" });
  });
  if (chosen) choose(chosen);
  return {
    resetZoom: () => frames[0] && zoom(frames[0]),
    /** @param {string} text in lower case; frames whose names lack it fade */
    highlight(text) {
      graph.classList.toggle("searching", text !== "");
      for (const { element } of frames) {
        const named = element.textContent?.toLowerCase().includes(text);
        element.classList.toggle("match", text !== "" && named);
      }
    },
  };
}
