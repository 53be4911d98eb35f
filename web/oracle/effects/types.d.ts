import type { Text } from "../types.js";

/** A call that a runner saw. `kind` and `when` are in the words of shipdiff's reports. */
export interface Recorded {
  kind: string;
  api: string;
  operand: string;
  when: "install" | "import";
}

export interface Api {
  /** A global has none. */
  module?: string;
  member: string;
  /** Makes a harmless first argument that holds the word. */
  operand(word: string): string;
  /** The other arguments, each after its comma. */
  rest?: string;
}

/** An expression, and the statements that its file needs at the top level. */
export interface Expression {
  needs: Text[];
  code: Text;
}

/** Where a module goes. It has two paths if the releases reach different files. */
export interface Place {
  path: Text;
  /** The one release that has the file which hides the other. */
  shadowIn?: 0 | 1;
}

/** One file's way to another, which exports one name. */
export interface Link extends Place {
  /** A statement that only runs the module. */
  load: Text;
  /** The exported name, as the loading file sees it. */
  imported: Expression;
  /** What the module must end with to export the name. */
  exporting: string[];
}

/** The file that an installer or a user runs. */
export interface Start extends Place {
  /** Makes statements run when the file does. */
  wrap?(statements: Text[]): Text[];
}

/** A way to hold a constant under a name, and to read it from there. */
export interface Source {
  declare(name: string, literal: Text, path: string): Text[];
  read(holder: Text): Text;
}

/** Something of the package's own that makes the call for its user. */
export interface Wrapper {
  /** The body finds the operand in `argument`, or else in `value`. */
  declare(name: string, body: Text): Text[];
  use(wrapper: Text, value: Text, callee: Text): Text;
  argument?: string;
  /** Its user passes the API, which the body finds in `action`. */
  takesApi?: boolean;
}

/** The parts that a language offers. */
export interface Dialect {
  apis: Record<string, Api>;
  sources: Record<string, Source>;
  /** Sources that keep the constant in a JSON file. */
  dataSources: Record<string, Source>;
  wrappers: Record<string, Wrapper>;
  /** Ways to make a call without a wrapper. Each is one statement on one line. */
  calls: Record<string, (call: (argument: Text) => Text, value: Text) => Text>;
  /** A function that takes any arguments and does nothing to the world. */
  inert: string;
  /** Whether a manifest says which file is the start. */
  canSwitchStart: boolean;
  statement(expression: Text): Text;
  comment(text: Text): Text;
  define(name: string, body: Text[]): Text[];
  access(api: Api, role: string): Expression;
  start(switches: boolean): Start;
  link(from: string, name: string, role: string, switches: boolean): Link;
  /** Adds the manifest, and whatever else the package still lacks. */
  finish(): void;
}
