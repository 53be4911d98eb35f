import type { Random } from "./random.js";

export type Side = 0 | 1;
/** Text that is the same in both releases, or its old and its new form. */
export type Text = string | [string, string];
export type Depth = "code" | "full";
export type Language = "javascript" | "python";

export interface File {
  path: Text;
  text: Text;
  /** The one release that has the file, if the other lacks it. */
  only?: Side;
  /** Makes the bytes of a file that is not stored as its text. */
  encode?: (text: string, side: Side) => Uint8Array;
}

/** A file to run. Its output is what it leaves in `out`, or a classic script's globals. */
export interface Probe {
  as: "commonjs" | "module" | "classic" | "python";
  path: Text;
}

/** The only change that can alter its probe's output, and what a review must say of it. */
export interface Mutation {
  kind: string;
  path: Text;
  probe: Probe;
  /** Texts of which one must be printed, each after the `+` or `-` of the lines to look in. */
  shows: string[];
  /** Files that have the same edit in real code of the same language. One that is set aside explains nothing. */
  twins?: string[];
  /** What is true of this change, so that the review may say it in place of the text. */
  claim?: "version" | "move" | "line-endings" | "bulk" | "binary";
  /** The old and the new name, where a note of that renaming says all that changed. */
  renames?: [string, string];
  /** Imports that change places, where a note that one of them moved says all that changed. */
  reorders?: string[];
  /** The new lines of an edit that is made in many places. Each must be printed or named. */
  places?: number[];
}

/** Some files of a package. Parts share no files and no names, so they can be combined freely. */
export interface Part {
  files: File[];
  mutations: Mutation[];
  /** Fields for `package.json`. */
  manifest?: Record<string, unknown>;
  /** The text of a wheel's `entry_points.txt`. */
  entryPoints?: string;
}

export interface Context {
  random: Random;
  language: Language;
  version: [string, string];
  /** Gives a name that nothing else in the package has. */
  name(stem: string): string;
}

/** Statements that hold one mutation and append what they compute to `out`. */
export interface Fragment {
  code: Text[];
  shows: string[];
  /** The edit, as an expression that is valid in JavaScript, Python, JSON and a TypeScript type. */
  neutral?: Text;
  /** It is not valid, or means something else, in strict JavaScript. */
  sloppy?: boolean;
  renames?: Mutation["renames"];
}

/** Statements made into a file that runs, with whatever loads it. */
export interface Housed {
  files: File[];
  path: Text;
  probe: Probe;
}
