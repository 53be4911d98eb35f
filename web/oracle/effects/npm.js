// The ways in which Node and npm come to a file of a package.
/** @import { Text } from "../types.js" */
/** @import { Place, Start } from "./types.js" */
/** @import { Draft } from "./draft.js" */
import { posix } from "node:path";

import { both, mapped, on, SIDES } from "../text.js";
import { VERSION } from "./draft.js";

/** @typedef {Place & { specifier: Text }} Route */
/** @typedef {{ main?: string, exports?: Fields, imports?: Fields, scripts?: Fields }} Manifest */
/** @typedef {Record<string, unknown>} Fields */

export class NpmPackage {
  /** @type {[Manifest, Manifest]} */
  manifests = [{}, {}];
  hasEntry = false;

  /**
   * @param {Draft} draft
   * @param {{ isModule: boolean, extension: string, type?: string }} format
   */
  constructor(draft, format) {
    this.draft = draft;
    this.format = format;
  }

  /**
   * @param {"exports" | "imports" | "scripts"} field
   * @param {string} key
   * @param {Text} value
   * @param {(value: string) => unknown} [shape]
   */
  set(field, key, value, shape = (plain) => plain) {
    for (const side of SIDES) {
      const manifest = this.manifests[side];
      manifest[field] = { ...manifest[field], [key]: shape(on(value, side)) };
    }
  }

  /** @param {Text} path */
  setMain(path) {
    this.hasEntry = true;
    for (const side of SIDES) this.manifests[side].main = on(path, side);
  }

  /**
   * Puts a file in `exports` or `imports`, by itself or under conditions whose other branch is an empty file.
   * @param {"exports" | "imports"} field
   * @param {string} key
   * @param {Text} path
   * @param {string} role
   */
  map(field, key, path, role) {
    const { draft, format } = this;
    const other = `./lib/${draft.name("other")}${format.extension}`;
    /** @type {Record<string, (target: string) => unknown>} */
    const shapes = {
      "none": (target) => target,
      "node": (target) => ({ node: target, default: other }),
      "default": (target) => ({ browser: other, default: target }),
      "nested": (target) => ({ node: { [format.isModule ? "import" : "require"]: target }, default: other }),
    };
    const shape = draft.choose(`condition for ${role}`, shapes);
    if (shape !== shapes.none) draft.add({ path: other.slice(2) }, []);
    if (key === ".") this.hasEntry = true;
    this.set(field, key, both`./${path}`, shape);
  }

  /**
   * Chooses where a module goes, and how the file at `from` names it.
   * @param {string} from
   * @param {string} role
   * @param {boolean} switches
   * @returns {Route}
   */
  route(from, role, switches) {
    const { draft } = this;
    const { isModule, extension } = this.format;
    const stem = draft.stem(switches);
    const alias = draft.name("unit");
    const path = both`${draft.random.pick(["lib", "dist", `lib/${alias}s`])}/${stem}${extension}`;
    const bare = mapped(path, (file) => file.slice(0, -extension.length));
    const relative = (/** @type {Text} */ target) => mapped(target, (file) => posix.relative(posix.dirname(from), file).replace(/^(?!\.\.)/, "./"));
    const isOneDeep = from.split("/").length === 2;

    return draft.choose(`route to ${role}`, /** @type {Record<string, false | (() => Route)>} */ ({
      "relative path": () => ({ path, specifier: relative(path) }),
      "no extension": !isModule && (() => ({ path, specifier: relative(bare) })),
      "folder": !isModule && (() => ({ path: both`${bare}/index.js`, specifier: relative(bare) })),
      "folder's package.json": !isModule && (() => {
        draft.add({ path: `lib/${alias}/package.json` }, [both`{ "main": "${stem}.js" }`]);
        return { path: both`lib/${alias}/${stem}.js`, specifier: relative(`lib/${alias}`) };
      }),
      "two dots": !isModule && isOneDeep && !this.hasEntry && (() => {
        const main = switches ? path : draft.random.pick([path, "index.js"]);
        this.setMain(main);
        return { path: main, specifier: draft.random.pick(["..", "../"]) };
      }),
      "imports map": this.isInScope(from) && (() => {
        this.map("imports", `#${alias}`, path, role);
        return { path, specifier: `#${alias}` };
      }),
      "imports pattern": this.isInScope(from) && (() => {
        this.set("imports", `#${alias}/*`, both`./lib/${stem}/*${extension}`);
        return { path: both`lib/${stem}/core${extension}`, specifier: `#${alias}/core` };
      }),
      "own name": this.isInScope(from) && !this.hasEntry && (() => {
        this.map("exports", ".", path, role);
        return { path, specifier: "demo" };
      }),
      "own name with a subpath": this.isInScope(from) && (() => {
        this.map("exports", `./${alias}`, path, role);
        return { path, specifier: `demo/${alias}` };
      }),
      "added file hides a folder": switches && !isModule && (() => (
        { path: [`lib/${alias}/index.js`, `lib/${alias}.js`], shadowIn: 1, specifier: relative(`lib/${alias}`) }
      )),
      "removed file hid a folder": switches && !isModule && (() => (
        { path: [`lib/${alias}.js`, `lib/${alias}/index.js`], shadowIn: 0, specifier: relative(`lib/${alias}`) }
      )),
    }))();
  }

  /**
   * A file under a folder's own `package.json` sees neither the package's `imports` nor its name.
   * @param {string} path
   */
  isInScope(path) {
    return !this.draft.files.some((file) => file.path === `${posix.dirname(path)}/package.json`);
  }

  /**
   * @param {boolean} switches
   * @returns {Start}
   */
  start(switches) {
    const { draft } = this;
    const { isModule, extension } = this.format;
    const stem = draft.stem(switches);
    const library = both`lib/${stem}${extension}`;
    const script = both`${draft.random.pick(["scripts/", "scripts/", ""])}${stem}${extension}`;
    const hook = (/** @type {Text} */ command) => {
      this.set("scripts", draft.random.pick(["preinstall", "install", "postinstall"]), command);
      return script;
    };

    const choice = draft.choose("start", /** @type {Record<string, false | (() => Text)>} */ ({
      "index.js": !switches && extension === ".js" && (() => {
        this.hasEntry = true;
        return "index.js";
      }),
      "main": () => {
        this.setMain(library);
        return library;
      },
      "exports": () => {
        this.map("exports", ".", library, "start");
        return library;
      },
      "exported subpath": () => {
        draft.submodule = "extra";
        this.map("exports", "./extra", library, "start");
        return library;
      },
      "submodule by its path": !switches && (() => {
        draft.submodule = on(library, 1);
        return library;
      }),
      "hook": () => hook(both`node ${script}`),
      "hook without an extension": !isModule && (() => hook(both`echo installing && node ./${mapped(script, (path) => path.replace(/\.js$/, ""))}`)),
      "hook with node -e": !isModule && (() => hook(both`node -e "require('./${script}')"`)),
      "hook through npm run": () => {
        this.set("scripts", "setup", both`node ${script}`);
        return hook("npm run setup");
      },
      "hook through a shell script": () => {
        draft.add({ path: "scripts/setup.sh" }, ["#!/bin/sh", "set -e", both`node ${script}`]);
        return hook("sh scripts/setup.sh");
      },
    }));
    return { path: choice() };
  }

  finish() {
    const { draft, format } = this;
    if (!this.hasEntry) {
      draft.add({ path: `index${format.extension}` }, []);
      this.setMain(`index${format.extension}`);
    }
    const text = mapped(VERSION, (version, side) => {
      const manifest = { name: "demo", version, type: format.type, ...this.manifests[side] };
      if (manifest.exports) {
        // Once a package has `exports`, its users can import nothing else.
        const submodule = draft.submodule ? { [`./${draft.submodule}`]: `./${draft.submodule}` } : {};
        manifest.exports = { ".": `./${manifest.main ?? "index.js"}`, ...submodule, ...manifest.exports };
      }
      return JSON.stringify(manifest, null, 2);
    });
    draft.add({ path: "package.json" }, [text]);
  }
}
