// "Viewed" marks, remembered in this browser for this very pair of archives.
import { all, around, one } from "./dom.js";
import { GREW } from "./parts.js";

/** @returns {string} */
function storageKey() {
  const { searchParams } = new URL(one("#diff", HTMLElement).dataset.source ?? "", location.href);
  return `viewed ${searchParams.get("from_digest")} ${searchParams.get("to_digest")}`;
}

/** @returns {Set<string>} The ids of the viewed files' cards. */
function recall() {
  try {
    return new Set(localStorage.getItem(storageKey())?.split(" ").filter(Boolean));
  } catch {
    // Storage may be switched off.
    return new Set();
  }
}

/** @param {Set<string>} viewed */
function remember(viewed) {
  try {
    localStorage.setItem(storageKey(), [...viewed].join(" "));
  } catch {
    // The marks then last as long as the page.
  }
}

export function startViewed() {
  const viewed = recall();
  const show = () => {
    for (const card of all(".file:not([data-marked])")) {
      card.dataset.marked = "";
      if (!viewed.has(card.id)) continue;
      one(".viewed input", HTMLInputElement, card).checked = true;
      one("details", HTMLDetailsElement, card).open = false;
    }
    for (const entry of all(".entries a")) {
      entry.classList.toggle("seen", viewed.has(entry.dataset.anchor ?? entry.getAttribute("href")?.slice(1) ?? ""));
    }
    one("#viewed-count", HTMLElement).textContent = viewed.size ? `${viewed.size} viewed` : "";
  };
  document.addEventListener(GREW, show);
  document.addEventListener("change", ({ target }) => {
    const card = around(target, ".file");
    if (!card || !(target instanceof HTMLInputElement)) return;
    if (target.checked) viewed.add(card.id);
    else viewed.delete(card.id);
    one("details", HTMLDetailsElement, card).open = !target.checked;
    card.scrollIntoView({ block: "nearest" });
    remember(viewed);
    show();
  });
}
