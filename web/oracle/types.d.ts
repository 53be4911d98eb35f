import type { Random } from "./random.js";

export type Side = 0 | 1;
/** Text that is the same in both releases, or its old and its new form. */
export type Text = string | [string, string];
export type Language = "javascript" | "python";

export interface File {
  path: Text;
  text: Text;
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
  /** Files that have the same edit in real code of the same language. */
  twins?: string[];
  /** What is true of this change, so that the review may say it in place of the text. */
  claim?: "version" | "move" | "line-endings";
}

/** Some files of a package. Parts share no files and no names, so they can be combined freely. */
export interface Part {
  files: File[];
  mutations: Mutation[];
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
}

/** Statements made into a file that runs, with whatever loads it. */
export interface Housed {
  files: File[];
  path: Text;
  probe: Probe;
}
