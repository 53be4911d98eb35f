// The lockfiles of three projects in three months, as far as their packages change.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { scratch } from "../tests/support/service.js";

/** The files that uv locks for Python 3.11. */
const LOCKED_FILE = /-(cp311-cp311|pp311-\w+|cp\d+-abi3[.\w]*|(py2\.)?py3-none)-[^-]+\.whl$|\.tar\.gz$/;

/** @typedef {{ name: string, version: string, copy: number }} Pin */

/**
 * @param {Pin[]} pins
 * @param {string} registry
 */
async function npmLock(pins, registry) {
  const packages = { "": {} };
  for (const { name, version, copy } of pins) {
    const { versions } = await (await fetch(`${registry}/${name.replace("/", "%2f")}`)).json();
    const { dist, bin } = versions[version];
    packages[`${copy ? `node_modules/parent-${copy}/` : ""}node_modules/${name}`] = { version, integrity: dist.integrity, bin };
  }
  return JSON.stringify({ lockfileVersion: 3, packages });
}

/**
 * @param {Pin[]} pins
 * @param {string} index
 */
async function uvLock(pins, index) {
  let text = 'version = 1\nrequires-python = "==3.11.*"\n';
  for (const { name, version } of pins) {
    const { files } = await (await fetch(`${index}/${name}/`)).json();
    const locked = files.filter(({ filename }) => LOCKED_FILE.test(filename) && filename.replace(/\.tar\.gz$/, "").split("-").includes(version));
    const tables = (isWheel) => locked.filter(({ filename }) => filename.endsWith(".whl") === isWheel).map(({ url, hashes }) => `{ url = "${url}", hash = "sha256:${hashes.sha256}" }`);
    const sdist = tables(false).map((fields) => `sdist = ${fields}\n`).join("");
    text += `\n[[package]]\nname = "${name}"\nversion = "${version}"\nsource = { registry = "${index}" }\n${sdist}wheels = [${tables(true).join(", ")}]\n`;
  }
  return text;
}

/**
 * A row of a project's list is a name, and its versions in each month.
 * @param {string} project
 * @param {Record<string, string>} environment That of the registry.
 * @returns {Promise<string[]>} The path of a lockfile for each month.
 */
export async function lockfiles(project, { SHIPDIFF_NPM_REGISTRY, SHIPDIFF_PYPI_INDEX }) {
  const rows = readFileSync(join(import.meta.dirname, `updates/${project}.tsv`), "utf8").trim().split("\n").map((row) => row.split("\t"));
  const [folder, paths] = [scratch(), []];
  for (let month = 1; month < rows[0].length; month += 1) {
    const pins = rows.flatMap((row) => (row[month] === "-" ? [] : row[month].split(" ").map((version, copy) => ({ name: row[0], version, copy }))));
    paths.push(join(folder, `${project}-${month}.lock`));
    writeFileSync(paths.at(-1), await (project === "python" ? uvLock(pins, SHIPDIFF_PYPI_INDEX) : npmLock(pins, SHIPDIFF_NPM_REGISTRY)));
  }
  return paths;
}
