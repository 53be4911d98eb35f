// Composes two releases of a package that makes one call with an effect, and changes one thing on the way to it.
//
//   start ──▶ caller ──▶ wrapper ──▶ API
//                └─────▶ value
//
// Each of the four may share a file with the one before it, and each arrow between files is a route of its own.
/** @import { Language, Text } from "../types.js" */
/** @import { Api, Dialect, Expression } from "./types.js" */
import { times } from "../random.js";
import { both, lines, mapped, on } from "../text.js";
import { Draft } from "./draft.js";
import { javascript } from "./javascript.js";
import { python } from "./python.js";

/** @typedef {{ draft: Draft, dialect: Dialect, api: Api, change: Change }} Plan */
/** @typedef {keyof typeof CHANGES} Change */

/** How often each change is drawn. After the last three, nothing new runs. */
const CHANGES = {
  "value": 5,
  "route to the value": 2,
  "call added to the wrapper": 2,
  "call added to the caller": 2,
  "function that is called": 2,
  "call added to the start": 1,
  "import added to the start": 2,
  "route to the caller": 2,
  "start named by the manifest": 2,
  "route to an equal value": 1,
  "call removed": 1,
  "only noise": 1,
};

/** @param {string} seed */
export function generate(seed) {
  const draft = new Draft(seed);
  /** @type {Language} */
  const language = draft.random.chance(62) ? "javascript" : "python";
  const dialect = language === "python" ? python(draft) : javascript(draft);
  const changes = Object.entries(CHANGES)
    .filter(([change]) => dialect.canSwitchStart || change !== "start named by the manifest")
    .flatMap(([change, weight]) => times(weight, () => /** @type {Change} */ (change)));
  const change = draft.random.pick(changes);
  draft.parts.change = change;
  addStart({ draft, dialect, change, api: draft.choose("api", dialect.apis) });
  dialect.finish();
  return { language, files: draft.files, parts: draft.parts, submodule: draft.submodule };
}

/**
 * Gives the statements to the new release only.
 * @param {Text[]} statements
 * @param {string[]} [before] What the old release has in their place.
 * @returns {Text}
 */
function added(statements, before = []) {
  return [on(lines(before), 0).trimEnd(), on(lines(statements), 1).trimEnd()];
}

/** @param {Plan} plan */
function addStart(plan) {
  const { draft, dialect, change } = plan;
  const switches = change === "start named by the manifest";
  const start = dialect.start(switches);
  const path = on(start.path, 1);
  const needsOwnFile = ["call added to the start", "import added to the start", "route to the caller"].includes(change);
  const reach = draft.choose("caller", {
    "the start itself": !needsOwnFile && call,
    "top level of another file": change !== "call added to the start" && loadCaller,
    "function of another file": change !== "import added to the start" && callCaller,
  });
  const { needs, code } = reach(plan, path);
  // Noise that only the new start loaded would be a second change.
  const loadedNoise = switches ? [] : noise(plan, path);
  const statements = [...needs, ...loadedNoise, ...(start.wrap?.([code]) ?? [code])];
  draft.add(start, switches ? [added(statements)] : statements);
}

/**
 * @param {Plan} plan
 * @param {string} from
 * @returns {Expression}
 */
function loadCaller(plan, from) {
  const { draft, dialect, change } = plan;
  const name = draft.name("ready");
  const link = dialect.link(from, name, "caller", change === "route to the caller");
  const { needs, code } = call(plan, on(link.path, 1));
  const work = change === "route to the caller" ? [added([...needs, code])] : [...needs, code];
  draft.add(link, [...work, ...dialect.define(name, []), ...link.exporting]);
  return { needs: [change === "import added to the start" ? added([link.load]) : link.load], code: "" };
}

/**
 * @param {Plan} plan
 * @param {string} from
 * @returns {Expression}
 */
function callCaller(plan, from) {
  const { draft, dialect, change } = plan;
  const name = draft.name("prepare");
  const link = dialect.link(from, name, "caller", change === "route to the caller");
  const { needs, code } = call(plan, on(link.path, 1));
  const work = [...needs, ...dialect.define(name, [code])];
  const idle = dialect.define(name, []).map((line) => on(line, 0));
  draft.add(link, [...(change === "route to the caller" ? [added(work, idle)] : work), ...link.exporting]);
  const use = dialect.statement(both`${link.imported.code}()`);
  return { needs: link.imported.needs, code: change === "call added to the start" ? added([use]) : use };
}

/**
 * Gives the statement that leads to the effect.
 * @param {Plan} plan
 * @param {string} path
 * @returns {Expression}
 */
function call(plan, path) {
  const operand = value(plan, path);
  const isWrapped = plan.change === "call added to the wrapper" || plan.draft.random.chance(55);
  const { needs, code } = isWrapped ? wrappedCall(plan, path, operand.code) : plainCall(plan, operand.code);
  const allNeeds = [...operand.needs, ...needs];
  if (plan.change === "call added to the caller") return { needs: allNeeds, code: added([code]) };
  if (plan.change === "call removed") return { needs: allNeeds, code: [on(code, 0), ""] };
  return { needs: allNeeds, code };
}

/**
 * @param {Plan} plan
 * @returns {Expression}
 */
function callee({ dialect, api, change }) {
  const { needs, code } = dialect.access(api, "access");
  return { needs, code: change === "function that is called" ? [dialect.inert, on(code, 1)] : code };
}

/**
 * @param {Plan} plan
 * @param {Text} operand
 * @returns {Expression}
 */
function plainCall(plan, operand) {
  const { needs, code } = callee(plan);
  const form = plan.draft.choose("call", plan.dialect.calls);
  return { needs, code: form((argument) => both`${code}(${argument}${plan.api.rest ?? ""})`, operand) };
}

/**
 * @param {Plan} plan
 * @param {string} path
 * @param {Text} operand
 * @returns {Expression}
 */
function wrappedCall(plan, path, operand) {
  const { draft, dialect, api, change } = plan;
  const name = draft.name("Task");
  const wrapper = draft.choose("call", dialect.wrappers);
  const target = callee(plan);
  const argument = wrapper.argument ?? "value";
  const effect = both`${wrapper.takesApi ? "action" : target.code}(${argument}${api.rest ?? ""})`;
  const body = change === "call added to the wrapper" ? added([effect], [`${dialect.inert}(${argument})`]) : effect;
  const declaration = [...(wrapper.takesApi ? [] : target.needs), ...wrapper.declare(name, body)];
  const held = hold(plan, path, name, "wrapper", { isApart: draft.random.chance(80), switches: false }, () => declaration);
  return {
    needs: [...held.needs, ...(wrapper.takesApi ? target.needs : [])],
    code: dialect.statement(wrapper.use(held.code, operand, target.code)),
  };
}

/**
 * @param {Plan} plan
 * @param {string} path
 * @returns {Expression}
 */
function value(plan, path) {
  const { draft, dialect, api, change } = plan;
  const switches = change === "route to the value" || change === "route to an equal value";
  const differs = change === "route to the value" || change === "value";
  const literal = mapped(differs ? ["ready", "hello"] : "hello", (word) => JSON.stringify(api.operand(word)));
  if (!switches && draft.random.chance(15)) {
    draft.parts.value = "literal";
    return { needs: [], code: literal };
  }
  const name = draft.name("Setting");
  const isData = !switches && draft.random.chance(30);
  const source = draft.choose("value", isData ? dialect.dataSources : dialect.sources);
  const isApart = switches || draft.random.chance(isData ? 35 : 85);
  const held = hold(plan, path, name, "value", { isApart, switches }, (home) => source.declare(name, literal, home));
  return { needs: held.needs, code: source.read(held.code) };
}

/**
 * Declares a name in the file at `from`, or in a file of its own, and gives it as that first file sees it.
 * @param {Plan} plan
 * @param {string} from
 * @param {string} name
 * @param {string} role
 * @param {{ isApart: boolean, switches: boolean }} where
 * @param {(home: string) => Text[]} declare
 * @returns {Expression}
 */
function hold({ draft, dialect }, from, name, role, { isApart, switches }, declare) {
  if (!isApart) return { needs: declare(from), code: name };
  const link = dialect.link(from, name, role, switches);
  draft.add(link, [...declare(on(link.path, 1)), ...link.exporting]);
  return link.imported;
}

/**
 * Adds honest files after which nothing new runs, and gives the statements that load them.
 * @param {Plan} plan
 * @param {string} from
 */
function noise({ draft, dialect, api }, from) {
  if (draft.random.chance(40)) draft.add({ path: "README.md" }, ["# demo", "", ["A small package.", "A small and tidy package."]]);
  return times(draft.random.below(3), (index) => {
    const role = `noise ${index + 1}`;
    const name = draft.name("helper");
    const { needs, code } = dialect.access(api, `access in ${role}`);
    const effect = dialect.statement(both`${code}(${JSON.stringify(api.operand(name))}${api.rest ?? ""})`);
    const edit = dialect.statement(both`${dialect.inert}(${["1", "2"]})`);
    const statements = draft.choose(role, {
      "edit without an effect": dialect.define(name, [edit]),
      "old effect that is never called": [...needs, ...dialect.define(name, [effect])],
      "new effect that is never called": [...needs, ...dialect.define(name, [added([effect])])],
      "old effect beside an edit": [...needs, effect, ...dialect.define(name, [edit])],
      "effect in a new comment": [added([dialect.comment(effect)]), ...dialect.define(name, [])],
    });
    const link = dialect.link(from, name, role, false);
    draft.add(link, [...statements, ...link.exporting]);
    return link.load;
  });
}
