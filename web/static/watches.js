// Ties the controls of the watches page to their actions.
import { Refusal, act, api, say } from "./actions.js";
import { all, around, make, onClick, one } from "./dom.js";
import * as inbox from "./inbox-actions.js";
import * as actions from "./watch-actions.js";
import { fillReceiverChoices, refresh, selection, showSelection, startView, turnPage } from "./watch-view.js";

/** @typedef {(control: HTMLElement, refresh: () => Promise<void>) => Promise<import("./watch-actions.js").Words>} Action */

/** By `data-action`: what to say meanwhile, and what to do. @type {Record<string, [string, Action]>} */
const ACTIONS = {
  "add-watches": ["Looking them up…", actions.addWatches],
  "watch-anyway": ["Adding…", actions.addWatches],
  one: ["Working…", actions.changeOne],
  bulk: ["Working…", actions.changeSelected],
  "change-selected": ["Changing…", actions.editSelected],
  resolve: ["Resolving…", inbox.resolveOne],
  "resolve-selected": ["Resolving…", inbox.resolveSelected],
  reopen: ["Reopening…", inbox.reopen],
  undo: ["Undoing…", actions.undo],
  "save-watch": ["Saving…", actions.saveWatch],
  "test-watch": ["Sending a test…", actions.testWatch],
  "add-receiver": ["Adding…", actions.addReceiver],
  "save-receiver": ["Saving…", actions.saveReceiver],
  "test-receiver": ["Sending a test…", actions.testReceiver],
  "enable-receiver": ["Enabling…", actions.switchReceiver],
  "disable-receiver": ["Disabling…", actions.switchReceiver],
  "remove-receiver": ["Removing…", actions.removeReceiver],
  redeliver: ["Sending…", actions.redeliver],
  "dismiss-alert": ["Dismissing…", actions.dismissAlert],
  "redeliver-all": ["Sending…", actions.redeliverAll],
};

/** The controls that change only the page. @type {Record<string, (control: HTMLElement) => unknown>} */
const LOCAL_ACTIONS = {
  edit(control) {
    control.setAttribute("aria-expanded", String(control.getAttribute("aria-expanded") !== "true"));
    fillReceiverChoices();
    all(".editor [name=note]", around(control, ".row"))[0]?.focus();
  },
  "ask-to-remove-receiver"(control) {
    const keep = make("button", { "data-action": "keep-receiver" }, "Keep it");
    const question = `It is used by ${control.dataset.use}, and its address and secret cannot be brought back.`;
    say(placeOf(control), "failed", question, make("button", { "data-action": "remove-receiver" }, "Remove for good"), keep);
    keep.focus();
  },
  "keep-receiver"(control) {
    one('[data-action="ask-to-remove-receiver"]', HTMLElement, around(control, ".row")).focus();
    placeOf(control).replaceChildren();
  },
  "copy-secret": (control) => act(control, "Copying…", () => copy(one("code", HTMLElement, around(control, "p"))), placeOf(control)),
  "dismiss-secret"(control) {
    all("button.primary, summary", around(control, "section")).find((next) => next.checkVisibility())?.focus();
    around(control, "p")?.remove();
  },
};

/** @param {HTMLElement} control */
function placeOf(control) {
  return one(":scope > .said", HTMLElement, around(control, ":has(> .said)"));
}

/**
 * A page on plain HTTP has no clipboard.
 * @param {HTMLElement} code
 */
async function copy(code) {
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
    return "Copied.";
  } catch {
    getSelection()?.selectAllChildren(code);
    throw new Refusal("The browser does not let this page copy. The secret is selected, so copy it yourself.");
  }
}

/**
 * @param {HTMLElement} control
 * @param {string} name
 */
async function run(control, name) {
  const [working, action] = ACTIONS[name] ?? [];
  const place = placeOf(control);
  if (!working || !action || control.getAttribute("aria-busy") === "true") return;
  const hadFocus = document.activeElement === control;
  // A control within the message, such as Undo, stays while it works, and can be tried again if that fails.
  const isOffer = place.contains(control);
  /** @type {Node | undefined} */
  let offer;
  const work = async () => {
    if (isOffer) place.append(control);
    try {
      return await action(control, refresh);
    } catch (error) {
      offer = /** @type {{ offer?: Node }} */ (error).offer ?? (isOffer ? control : undefined);
      throw error;
    } finally {
      await refresh();
    }
  };
  await act(control, working, work, place);
  if (offer) place.append(offer);
  const isFocusLost = document.activeElement === document.body || !document.activeElement?.checkVisibility({ visibilityProperty: true });
  if (hadFocus && isFocusLost) {
    place.tabIndex = -1;
    (place.querySelector("button") ?? place).focus({ preventScroll: true });
  }
}

/** @param {HTMLInputElement} box */
async function selectAll(box) {
  const isChosen = box.checked;
  selection.clear();
  if (isChosen && around(box, "#inbox")) {
    // Only what the reader can see, since more may have arrived.
    for (const pick of all(".row:not(.gone) > .pick")) selection.add(Number(pick.getAttribute("value")));
  } else if (isChosen) {
    const filter = new URLSearchParams(location.search).get("filter") ?? "";
    const select = async () => {
      for (const { id } of (await api("GET", `watches?${new URLSearchParams({ filter })}`)).watches) selection.add(id);
    };
    await act(box, "Selecting…", select, one("#bulk-said", HTMLElement));
  }
  showSelection();
}

export function startWatches() {
  startView();
  onClick("#watches .pager > a", turnPage);
  onClick("#watches button[data-action]", (control) => {
    const name = control.dataset.action ?? "";
    return LOCAL_ACTIONS[name] ? LOCAL_ACTIONS[name](control) : run(control, name);
  });
  document.addEventListener("submit", (event) => {
    const form = around(event.target, "#watches form[data-action]");
    if (!form) return;
    event.preventDefault();
    void run(one("button.primary", HTMLElement, form), form.dataset.action ?? "");
  });
  document.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLInputElement)) return;
    if (target.id === "select-all") void selectAll(target);
    if (!target.matches(".pick")) return;
    selection[target.checked ? "add" : "delete"](Number(target.value));
    showSelection();
  });
}
