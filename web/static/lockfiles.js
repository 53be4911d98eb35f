// Reviews two lockfiles that are dropped on the start page.
import { make, onClick, one, patiently } from "./dom.js";

/**
 * @typedef {{ rule: string, severity: string, path: string | null, message: string }} Finding
 * @typedef {{ name: string, from: string | null, to: string | null, status: string, outcome: string,
 *   findings: Finding[], error: string | null, url: string | null, remarks: string[] }} Package
 */

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
async function textOf(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0] ?? 0] ?? "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}

/**
 * @param {Package} it
 * @returns {HTMLElement}
 */
function draw(it) {
  const title = `${it.name} ${[...new Set([it.from, it.to])].filter(Boolean).join(" → ")}`;
  const finding = (/** @type {Finding} */ { rule, severity, path, message }) =>
    make("li", {}, make("span", { class: `tag ${severity}` }, severity), make("b", {}, rule), make("span", {}, path ? `${path}: ${message}` : message));
  return make(
    "section",
    { class: `panel outcome ${it.outcome}` },
    make("h2", {}, it.url ? make("a", { href: it.url }, title) : title, " ", make("span", { class: "muted" }, `${it.status}, ${it.outcome}`)),
    it.error ? make("p", { class: "remark" }, `Not reviewed: ${it.error}`) : "",
    ...it.remarks.map((remark) => make("p", { class: "remark" }, remark)),
    it.findings.length ? make("ul", { class: "findings", tabindex: "0" }, ...it.findings.map(finding)) : "",
  );
}

/**
 * @param {File} before
 * @param {File} after
 * @returns {Promise<HTMLElement[]>}
 */
async function review(before, after) {
  const body = JSON.stringify({ old: await textOf(before), new: await textOf(after) });
  const response = await patiently("/api/v1/lockfiles", { method: "POST", headers: { "content-type": "application/json" }, body });
  /** @type {{ outcome: string, packages: Package[], detail?: string }} */
  const report = await response.json();
  if (!response.ok) throw new Error(report.detail);
  const heading = `${before.name} → ${after.name}: ${report.packages.length} changed, ${report.outcome}`;
  return [make("p", { class: "lead" }, heading), ...report.packages.map(draw)];
}

export function startLockfiles() {
  const form = one("#lockfiles", HTMLFormElement);
  const report = one("#lock-report", HTMLElement);
  const inputs = ["old", "new"].map((name) => one(`[name=${name}]`, HTMLInputElement, form));
  const chosen = () => inputs.map((it) => it.files?.[0]);
  let latest = 0;

  const run = async () => {
    const [before, after] = chosen();
    if (!before || !after) return;
    const turn = ++latest;
    report.replaceChildren(make("p", {}, "Reviewing every changed package…"), make("progress", { "aria-label": "Progress" }));
    const shown = await review(before, after).catch((error) => [make("p", { class: "remark", role: "alert" }, error.message)]);
    if (turn === latest) report.replaceChildren(...shown);
  };
  const choose = (/** @type {(File | undefined)[]} */ files) => {
    for (const [index, input] of inputs.entries()) {
      const transfer = new DataTransfer();
      const file = files[index];
      if (file) transfer.items.add(file);
      input.files = transfer.files;
    }
    return run();
  };

  form.addEventListener("change", run);
  onClick("[name=swap]", () => choose(chosen().reverse()));
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      form.classList.toggle("hovered", type === "dragover");
    });
  }
  document.addEventListener("drop", ({ dataTransfer }) => {
    // Of two files dropped together the older is the old one. One alone fills the next free place.
    const dropped = [...(dataTransfer?.files ?? [])].sort((a, b) => a.lastModified - b.lastModified);
    const [before, after] = chosen();
    if (dropped.length) void choose(dropped.length === 1 && before && !after ? [before, ...dropped] : dropped);
  });
}
