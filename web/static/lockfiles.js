// Makes an update of two lockfiles that are dropped on the start page, and goes to its page.
import { Refusal, api, prose } from "./actions.js";
import { make, onClick, one } from "./dom.js";

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
async function textOf(file) {
  const buffer = await file.arrayBuffer().catch(() => {
    throw new Refusal(`${file.name} cannot be opened. It may be a folder, or have changed since it was chosen.`);
  });
  const bytes = new Uint8Array(buffer);
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0] ?? 0] ?? "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}

/** @param {string} name */
const input = (name) => one(`#lockfiles [name=${name}]`, HTMLInputElement);
/** @param {string} name */
const words = (name) => input(name).value.split(/[\s,]+/).filter(Boolean);
const chosen = () => ["old", "new"].map((name) => input(name).files?.[0]);
/** @param {...HTMLElement} parts */
const say = (...parts) => one("#lock-report", HTMLElement).replaceChildren(...parts);
/** @param {string} text */
const warning = (text) => make("p", { class: "remark", role: "alert" }, ...prose(text));

/** @param {(File | undefined)[]} files */
function choose(files) {
  for (const [index, name] of ["old", "new"].entries()) {
    const transfer = new DataTransfer();
    const file = files[index];
    if (file) transfer.items.add(file);
    input(name).files = transfer.files;
  }
}

/**
 * A button that reviews the two in this order.
 * @param {string} text
 * @param {File} before
 * @param {File} after
 */
function reviewButton(text, before, after) {
  const button = make("button", { type: "button" }, text);
  button.addEventListener("click", () => {
    choose([before, after]);
    void review();
  });
  return button;
}

/**
 * @param {File} before
 * @param {File} after
 * @returns {Promise<{ id: string, warnings: string[] }>}
 */
async function create(before, after) {
  const policy = input("policy").files?.[0];
  const texts = { old: await textOf(before), new: await textOf(after), policy: policy && (await textOf(policy)) };
  if (texts.old === texts.new) throw new Refusal("These files are identical. Choose the lockfile from before the update as the old one.");
  return api("POST", "updates", { ...texts, name: after.name, platforms: words("platforms"), pythons: words("pythons") });
}

async function review() {
  const [before, after] = chosen();
  if (!before || !after) return say(warning("Choose both lockfiles."));
  say(make("p", {}, "Reading the lockfiles…"));
  try {
    const { id, warnings } = await create(before, after);
    const href = `/updates/${id}`;
    if (!warnings.length) {
      say();
      return location.assign(href);
    }
    const ways = [reviewButton("Swap them and review", after, before), make("a", { href }, "Review it as it is")];
    say(...warnings.map(warning), make("p", { class: "bar" }, ...ways));
  } catch (error) {
    if (!(error instanceof Refusal)) reportError(error);
    const reason = error instanceof Refusal ? error.message : "This page failed. Reload it and try again.";
    say(make("p", { class: "problem", role: "alert" }, ...prose(`These cannot be reviewed. ${reason}`)));
  }
}

/**
 * Neither names nor dates tell: a checkout gives the old file the later date as often as not.
 * @param {File} first
 * @param {File} second
 */
async function askWhichIsOld(first, second) {
  const [firstText, secondText] = await Promise.all([first, second].map((file) => file.text().catch(() => file)));
  if (firstText === secondText) return review();
  const describe = (/** @type {File} */ { name, size, lastModified }) =>
    `${name} (${size.toLocaleString()} bytes, saved ${new Date(lastModified).toLocaleString()})`;
  const answers = [reviewButton(describe(first), first, second), reviewButton(describe(second), second, first)];
  say(make("p", { class: "lead" }, "Which lockfile is the old one?"), make("p", { class: "bar" }, ...answers));
  answers[0]?.focus();
}

/** @param {File[]} dropped */
function take(dropped) {
  if (dropped.length > 2) return say(warning("Drop two lockfiles: the old one and the new one."));
  // One alone joins the one that is waiting.
  const waiting = chosen().filter((file) => file !== undefined);
  const [first, second] = dropped.length === 1 && waiting.length === 1 ? [...waiting, ...dropped] : dropped;
  choose([first, second]);
  if (first && second) void askWhichIsOld(first, second);
  else say(make("p", {}, "Now drop the other lockfile."));
}

export function startLockfiles() {
  const form = one("#lockfiles", HTMLFormElement);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    void review();
  });
  onClick("[name=swap]", () => choose(chosen().reverse()));
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      form.classList.toggle("hovered", type === "dragover");
    });
  }
  document.addEventListener("drop", ({ dataTransfer }) => {
    if (dataTransfer?.files.length) take([...dataTransfer.files]);
  });
}
