// What the controls of the watches page do. Each gives the words for what really happened, or throws a `Refusal`.
import { Refusal, api } from "./actions.js";
import { around, make, one } from "./dom.js";
import { fieldsOf, isEdited, keepDrafts, selection, valueOf } from "./watch-view.js";

/** @typedef {string | (Node | string)[]} Words */
/** @typedef {{ name: string, error: string | null, disabled: boolean }} TestResult */

const POLL_MS = 300;
/** A receiver has 15 s to answer. */
const MAX_POLLS = 70;

/** @type {Record<string, { done: string, already: string, undo: string }>} */
const BULK = {
  pause: { done: "Paused", already: "paused already", undo: "resume" },
  resume: { done: "Resumed", already: "not paused", undo: "pause" },
  remove: { done: "Removed", already: "removed already", undo: "restore" },
  restore: { done: "Brought back", already: "back already", undo: "" },
  change: { done: "Changed", already: "like that already", undo: "" },
  attach: { done: "Added the receiver to", already: "sending to it already", undo: "detach" },
  detach: { done: "Took the receiver off", already: "not sending to it", undo: "attach" },
};

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
/** @param {number} number */
export const were = (number) => `${number} ${number === 1 ? "was" : "were"}`;
/** @param {HTMLElement} control */
export const idOf = (control) => around(control, "[data-id]")?.dataset.id ?? "";
/** @param {HTMLElement} control */
export const formOf = (control) => /** @type {HTMLFormElement} */ (around(control, "form"));
/** @param {number} number */
const resending = (number) => (number ? ` Now sending ${count(number, "waiting alert")}.` : "");

/**
 * The fields as they are now.
 * @param {HTMLFormElement} form
 * @param {(field: import("./watch-view.js").Field) => boolean} [isWanted]
 * @returns {Record<string, any>}
 */
export function read(form, isWanted = () => true) {
  const fields = fieldsOf(form).filter((field) => field.checkVisibility() && isWanted(field));
  return Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
}

/**
 * Sets the fields that were sent back to the service's values, but not one in which more was typed meanwhile.
 * @param {HTMLFormElement} form
 * @param {Record<string, unknown>} sent
 */
export function clear(form, sent) {
  const typed = fieldsOf(form).filter((field) => isEdited(field) && valueOf(field) !== sent[field.name]);
  const values = typed.map(valueOf);
  form.reset();
  typed.forEach((field, index) => Object.assign(field, { [typeof values[index] === "boolean" ? "checked" : "value"]: values[index] }));
  keepDrafts(form);
}

/**
 * It stays until it is dismissed.
 * @param {HTMLElement} control
 * @param {string} name
 * @param {string} secret
 */
function showSecret(control, name, secret) {
  const buttons = [make("button", { "data-action": "copy-secret" }, "Copy"), make("button", { "data-action": "dismiss-secret" }, "I have saved it")];
  const box = make("p", { class: "remark", role: "status" }, `The secret of ${name}, shown only now:`, make("code", {}, secret), ...buttons, make("span", { class: "said" }));
  one(".secrets", HTMLElement, around(control, "section")).append(box);
  box.scrollIntoView({ block: "nearest" });
}

/** @param {Record<string, any>} fields */
const newReceiver = ({ name, kind, url, secret }) => ({ name: name.trim() || null, kind, url, secret: secret || null });

/**
 * @param {HTMLElement} control
 * @returns {Promise<Words>}
 */
export async function addWatches(control) {
  const form = formOf(control);
  const sent = read(form);
  const { text, schedule, receiver } = sent;
  const sending = receiver === "new" ? { new_receiver: newReceiver(sent) } : { receivers: receiver ? [receiver] : [] };
  const check = control.dataset.action !== "watch-anyway";
  const answer = await api("POST", "watches/import", { text, schedule, min_severity: sent.min_severity || null, source: Boolean(sent.source), check, ...sending });
  for (const secret of answer.generated_secrets) showSecret(form, answer.receivers[0], secret);
  const { packages, added, attached, unknown, unchecked, receivers } = answer;

  const untouched = packages - added - attached - unknown.length;
  const words = [
    added && `Now watching ${count(added, "package")}${receivers.length ? `, with alerts to ${receivers[0]}` : ""}.`,
    attached && `Added ${receivers[0]} to ${count(attached, "watch")} that you had already.`,
    answer.still_paused && `Still paused, and sending nothing: ${count(answer.still_paused, "watch")}.`,
    answer.other_threshold && `“Alert on” was not applied to ${count(answer.other_threshold, "watch")} with another setting.`,
    answer.other_schedule && `The schedule was not applied to ${count(answer.other_schedule, "watch")} with another one.`,
    answer.disabled_receivers.length && `${receivers[0]} is disabled, so its alerts are held until you enable it.`,
    untouched && `${were(untouched)} watched already, and left unchanged.`,
    unchecked && `${were(unchecked)} not looked up yet; the list will show any that does not exist.`,
  ].filter(Boolean).join(" ");
  if (!unknown.length) {
    clear(form, sent);
    return words;
  }
  const names = unknown.map((/** @type {string} */ name) => name.replace(/^npm:/, ""));
  const field = one("textarea", HTMLTextAreaElement, form);
  if (field.value === text) field.value = names.join("\n");
  keepDrafts(form);
  const refusal = new Refusal(`${words} Not found in the registry, and not watched: ${names.join(", ")}. Check the spelling.`.trim());
  throw Object.assign(refusal, { offer: make("button", { type: "button", "data-action": "watch-anyway" }, "Watch anyway") });
}

/**
 * @param {{ action: string, ids: number[], receiver?: string, schedule?: string, min_severity?: string | null }} request
 * @param {boolean} canUndo
 * @returns {Promise<Words>}
 */
async function changeWatches(request, canUndo) {
  const { changed, unchanged, merged, missing, resent } = await api("POST", "watches/bulk", request);
  const { done, already, undo } = BULK[request.action] ?? {};
  for (const id of request.action === "remove" ? request.ids : missing) selection.delete(id);
  const rest = (unchanged.length ? ` ${were(unchanged.length)} ${already}.` : "") + (missing.length ? ` ${were(missing.length)} removed earlier.` : "");
  const joined = merged.length ? ` ${were(merged.length)} watched again already, and that watch now has the old one’s receivers too.` : "";
  if (!changed.length && !joined) throw new Refusal(`Nothing changed.${rest}`);
  const words = `${changed.length ? `${done} ${count(changed.length, "watch")}.` : ""}${joined}${rest}${resending(resent)}`.trim();
  const opposite = JSON.stringify({ ...request, action: undo, ids: changed });
  return canUndo && undo ? [words, make("button", { "data-action": "undo", value: opposite }, "Undo")] : words;
}

/** @param {HTMLElement} control */
export const changeOne = (control) => changeWatches({ action: control.getAttribute("value") ?? "", ids: [Number(idOf(control))] }, true);

/** @param {HTMLElement} control */
export function changeSelected(control) {
  const receiver = control.parentElement?.querySelector("select")?.value;
  return changeWatches({ action: control.getAttribute("value") ?? "", ids: [...selection], receiver }, true);
}

/** @param {HTMLElement} control */
export async function editSelected(control) {
  const sent = read(formOf(control));
  const schedule = sent.schedule.trim() || undefined;
  const least = sent.min_severity === "same" ? undefined : sent.min_severity || null;
  if (schedule === undefined && least === undefined) throw new Refusal("Give a schedule, or choose what to alert on.");
  const words = await changeWatches({ action: "change", ids: [...selection], schedule, min_severity: least }, false);
  clear(formOf(control), sent);
  return words;
}

/** @param {HTMLElement} control */
export const undo = (control) => changeWatches(JSON.parse(control.getAttribute("value") ?? ""), false);

/**
 * Sends only what was edited, so that it undoes nobody else's change.
 * @param {HTMLElement} control
 * @param {() => Promise<void>} refresh
 */
export async function saveWatch(control, refresh) {
  const form = formOf(control);
  const edits = read(form, isEdited);
  if (!Object.keys(edits).length) throw new Refusal("Nothing was changed.");
  const detach = Object.keys(edits).filter((name) => name.startsWith("keep-")).map((name) => name.slice("keep-".length));
  const changes = { schedule: edits.schedule, min_severity: edits.min_severity === "" ? null : edits.min_severity };
  const source = "source" in edits ? Boolean(edits.source) : undefined;
  await api("PATCH", `watches/${idOf(control)}`, { ...changes, source, attach: edits.attach ? [edits.attach] : [], detach });
  await refresh();
  clear(form, edits);
  return "Saved.";
}

/** @param {TestResult[]} results */
function describeTests(results) {
  if (!results.length) throw new Refusal("Nothing was sent, because this watch has no receiver.");
  const describe = (/** @type {TestResult} */ { name, error, disabled }) => {
    if (error) return `The test did not reach ${name}: ${error}.`;
    return disabled ? `The test reached ${name}, but it is disabled: real alerts are held until you enable it.` : `The test reached ${name}.`;
  };
  const words = results.map(describe).join(" ");
  if (results.some((result) => result.error || result.disabled)) throw new Refusal(words);
  return words;
}

/** @param {HTMLElement} control */
export const testWatch = async (control) => describeTests((await api("POST", `watches/${idOf(control)}/test`)).results);

/** @param {HTMLElement} control */
export const testReceiver = async (control) => describeTests([await api("POST", `receivers/${idOf(control)}/test`)]);

/** @param {HTMLElement} control */
export async function addReceiver(control) {
  const form = formOf(control);
  const sent = read(form);
  const { name, changed, generated_secret } = await api("POST", "receivers", newReceiver(sent));
  if (!changed) throw new Refusal(`${name} has that address already.`);
  if (generated_secret) showSecret(form, name, generated_secret);
  clear(form, sent);
  return `Added ${name}. Attach it to watches on the Packages tab.`;
}

/**
 * @param {HTMLElement} control
 * @param {() => Promise<void>} refresh
 */
export async function saveReceiver(control, refresh) {
  const form = formOf(control);
  const edits = read(form, isEdited);
  const { name, changed, watches, resent, generated_secret } = await api("PATCH", `receivers/${idOf(control)}`, edits);
  if (generated_secret) showSecret(form, name, generated_secret);
  await refresh();
  clear(form, edits);
  if (!changed) throw new Refusal("Nothing was changed.");
  return `Saved${watches ? ` for ${count(watches, "watch")}` : ""}.${resending(resent)}`;
}

/** @param {HTMLElement} control */
export async function switchReceiver(control) {
  const disabled = control.dataset.action === "disable-receiver";
  const { resent } = await api("PATCH", `receivers/${idOf(control)}`, { disabled });
  return disabled ? "Disabled. Its alerts are held until you enable it." : `Enabled.${resending(resent)}`;
}

/** @param {HTMLElement} control */
export async function removeReceiver(control) {
  await api("DELETE", `receivers/${idOf(control)}`);
  return "Removed.";
}

/**
 * Waits for the attempt, since being queued is not being delivered.
 * @param {HTMLElement} control
 */
export async function redeliver(control) {
  const path = `deliveries/${idOf(control)}`;
  let delivery = await api("POST", `${path}/redeliver`);
  for (let polls = 0; delivery.status === "pending" && !delivery.last_error; polls += 1) {
    if (polls === MAX_POLLS) throw new Refusal("It is queued, and has not been sent yet. It will be listed again if it fails.");
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    delivery = await api("GET", path);
  }
  if (delivery.status === "delivered") return "Delivered.";
  throw new Refusal(`Not delivered: ${delivery.last_error}.${delivery.status === "pending" ? " It will be tried again." : ""}`);
}

/** @param {HTMLElement} control */
export async function dismissAlert(control) {
  await api("DELETE", `deliveries/${idOf(control)}`);
  return "Dismissed.";
}

export async function redeliverAll() {
  const { queued, blocked } = await api("POST", "deliveries/redeliver", {});
  const words = queued ? `Queued ${count(queued, "alert")}. Any that fails will be listed here again.` : "Nothing was sent.";
  if (blocked) throw new Refusal(`${words} ${count(blocked, "alert")} cannot be sent, for the reason that is listed with each.`);
  return words;
}
