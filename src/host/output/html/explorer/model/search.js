// What the text in the search field matches.
/** @import { Profile } from "../data/profile.js" */

/**
 * The text is no regular expression, since it can come from a link and one may run for ever. It may
 * have alternatives between "|", each with "^" and "$". Case matters only if it has a capital.
 */
export class Search {
  /**
   * @param {Profile} profile
   * @param {string} text
   */
  constructor(profile, text) {
    this.text = text;
    this.ignoresCase = text === text.toLowerCase();
    this.patterns = text.split("|").filter(Boolean).map((pattern) => ({
      atStart: pattern.startsWith("^"),
      atEnd: pattern.endsWith("$"),
      part: pattern.replace(/^\^|\$$/g, ""),
    }));
    this.hasFunction = profile.functions.map(
      ({ name, module }) => this.matches(name) || this.matches(module));

    const { stacks } = profile;
    this.nodes = text ? stacks.outermostWhere((node) => this.hasFunction[stacks.func[node]]) : [];
    /** For each node, 1 if a function in its stack matches. */
    this.hasStack = new Uint8Array(stacks.count);
    for (const node of this.nodes) this.hasStack.fill(1, node, stacks.end[node]);
  }

  /** @param {string} subject */
  matches(subject) {
    if (!this.text) return false;
    const cased = this.ignoresCase ? subject.toLowerCase() : subject;
    return cased.includes(this.text) || this.patterns.some(({ atStart, atEnd, part }) => {
      if (atStart) return atEnd ? cased === part : cased.startsWith(part);
      return atEnd ? cased.endsWith(part) : cased.includes(part);
    });
  }
}
