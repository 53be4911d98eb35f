// Keeps docs/reference/commands.md the same as the binary's help. `INSTA_UPDATE=always` writes it anew.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { BINARY } from "./support/service.js";

const ROOT = join(import.meta.dirname, "../..");
const OPTIONS = { argv0: "shipdiff", env: { COLUMNS: "100" }, encoding: "utf8" };
const help = (...words) => execFileSync(BINARY, words, OPTIONS).replaceAll(/ +$/gm, "");

/** @returns {string[][]} The words of this command and of all below it. */
function commands(words = []) {
  const listed = /^Commands:\n([^]*?)\n\n/m.exec(help(...words, "-h"))?.[1].match(/(?<=^ {2})[a-z]+/gm) ?? [];
  return [words, ...listed.filter((name) => name !== "help").flatMap((name) => commands([...words, name]))];
}

/** The long help, as a heading and a list for each group of options. */
function groups(words) {
  const [head, ...rest] = help(...words, "--help").split(/^(?=[A-Z]\w+:$)/m);
  return { head, parts: new Map(rest.map((text) => [text.slice(0, text.indexOf(":")), text.slice(text.indexOf("\n") + 1)])) };
}
const code = (text) => text.replaceAll(/[^\s[\]]*(?:<[^> ]+>|[*|_])[^\s[\],]*/g, (word) => (word.includes("`") ? word : `\`${word}\``));
function list(text) {
  const entries = text.split(/^(?= {2}\S| {6}-)/m).map((entry) => entry.trim().split(/\s*\n\s*| {2,}/));
  return entries.filter(([name]) => !name.includes("--help")).map(([name, ...words]) => `- \`${name}\` ${code(words.join(words.includes("Possible values:") ? "\n  " : " ")).replaceAll(/\n {2}(?!-)/g, " ")}\n`).join("");
}

function reference() {
  const shared = new Map();
  let text = "# Commands\n\n<!-- Generated from the binary's help by web/tests/reference.test.js. -->\n\nEvery command also takes the [settings](#settings).\n";
  for (const words of commands()) {
    const { head, parts } = groups(words);
    const [about, usage] = head.trim().split("\n\nUsage: ");
    const [examples, status] = parts.get("Examples").trim().split("\n\n");
    text += `\n## ${["shipdiff", ...words].join(" ")}\n\n${about.replaceAll("\n", " ")}.${status ? ` ${status}` : ""}\n\n\`${usage.replaceAll(/\s+/g, " ")}\`\n\n`;
    text += `\`\`\`sh\n${examples.replaceAll(/^ +/gm, "")}\n\`\`\`\n\n`;
    text += ["Commands", "Arguments", "Options"].map((name) => (parts.has(name) ? list(parts.get(name)) : "")).join("");
    const others = [...parts.keys()].filter((name) => !["Examples", "Commands", "Arguments", "Options"].includes(name));
    for (const name of others) shared.set(name, parts.get(name));
    const links = others.filter((name) => name !== "Settings").map((name) => `[${name}](#${name.toLowerCase()})`);
    if (links.length > 0) text += `\nMore settings: ${links.join(", ")}.\n`;
  }
  for (const [name, options] of shared) text += `\n## ${name}\n\n${list(options)}`;
  return text.replaceAll(/\n{3,}/g, "\n\n");
}

test("the reference of commands is the binary's own help", () => {
  const [path, text] = [join(ROOT, "docs/reference/commands.md"), reference()];
  if (process.env.INSTA_UPDATE === "always") writeFileSync(path, text);
  assert.equal(readFileSync(path, "utf8"), text);
});

test("help starts with examples that the command takes, and keeps the settings for its long form", () => {
  for (const words of commands()) {
    const [short, long] = [help(...words, "-h"), help(...words, "--help")];
    assert.ok(!short.includes("--max-packed") && long.indexOf("SHIPDIFF_MAX_PACKED") > long.indexOf("Options:"), words.join(" "));
    const examples = /^Examples:\n([^]+?)\n\n[^]*^Options:/m.exec(short)[1].split("\n");
    for (const example of examples) {
      // An unknown flag is refused before the help is printed.
      const given = example.trim().split(" -- ")[0].match(/'[^']*'|\S+/g).slice(1);
      assert.equal(spawnSync(BINARY, [...given, "-h"], OPTIONS).status, 0, example);
    }
  }
});

test("every link in the docs leads to a page and a heading", () => {
  const pages = ["README.md", "CHANGELOG.md", ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`)];
  const anchors = (path) => readFileSync(path, "utf8").match(/(?<=^#+ ).*/gm).map((title) => title.toLowerCase().replaceAll(/[^\w -]/g, "").replaceAll(" ", "-"));
  const broken = [];
  for (const page of pages.filter((name) => name.endsWith(".md"))) {
    for (const [, file, anchor] of readFileSync(join(ROOT, page), "utf8").matchAll(/\]\(([^):#]*)(?:#([^)]*))?\)/g)) {
      const path = file ? join(ROOT, dirname(page), file) : join(ROOT, page);
      if (!existsSync(path) || (anchor && !anchors(path).includes(anchor))) broken.push(`${page}: ${file}#${anchor}`);
    }
  }
  assert.deepEqual(broken, []);
});
