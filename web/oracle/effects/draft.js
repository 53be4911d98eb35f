/** @import { File, Text } from "../types.js" */
/** @import { Place } from "./types.js" */
import { posix } from "node:path";

import { Random } from "../random.js";
import { lines, mapped, on, SIDES } from "../text.js";

/** @type {Text} */
export const VERSION = ["1.0.0", "1.0.1"];

/** A pair of releases while it is composed, with the names of the parts that were chosen. */
export class Draft {
  /** @type {File[]} */
  files = [];
  /** @type {Record<string, string>} */
  parts = {};
  /** What a user imports besides the entry point. */
  submodule = "";
  names = 100;

  /** @param {string} seed */
  constructor(seed) {
    this.random = new Random(seed);
  }

  /**
   * Gives a name that nothing else in the package has.
   * @param {string} stem
   */
  name(stem) {
    return `${stem}${this.names++}`;
  }

  /**
   * Gives the name of a file, or one for each release if they are to reach different files.
   * @param {boolean} switches
   * @returns {Text}
   */
  stem(switches) {
    return switches ? [this.name("part"), this.name("part")] : this.name("part");
  }

  /**
   * Picks a part and notes its name. A choice that is `false` does not fit the parts that are already chosen.
   * @template T
   * @param {string} role
   * @param {Record<string, T | false>} choices
   */
  choose(role, choices) {
    const [name, choice] = this.random.pick(Object.entries(choices).filter(([, choice]) => choice !== false));
    this.parts[role] = name;
    return /** @type {T} */ (choice);
  }

  /**
   * Adds a module. If it has two paths, the files stay as they are and only the way to them changes.
   * @param {Place} place
   * @param {Text[]} statements
   */
  add({ path, shadowIn }, statements) {
    const text = lines(statements);
    if (on(path, 0) === on(path, 1)) {
      this.files.push({ path, text });
      return;
    }
    for (const side of SIDES) {
      this.files.push({ path: on(path, side), text: on(text, side), only: side === shadowIn ? side : undefined });
    }
  }

  /**
   * Adds a JSON file beside a module, and gives its name without the extension.
   * @param {string} neighbour
   * @param {Text} literal
   */
  addData(neighbour, literal) {
    const stem = this.name("settings");
    const text = mapped(literal, (value) => `{ "retries": 3, "target": ${value} }`);
    this.add({ path: posix.join(posix.dirname(neighbour), `${stem}.json`) }, [text]);
    return stem;
  }
}
