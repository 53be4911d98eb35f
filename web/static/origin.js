// Offers, at the chosen line of a diff that spans several releases, to find the release that added or removed it.
import { around, make } from "./dom.js";
import { lineOfCell } from "./rows.js";

/** @param {HTMLElement} cell A line's number. */
export function offerOrigin(cell) {
  document.querySelector("a.origin")?.remove();
  const address = document.querySelector("[data-origin]")?.getAttribute("data-origin");
  const [card, { view, number }] = [around(cell, ".file"), lineOfCell(cell)];
  if (!address || !card || !cell.matches(".add, .del")) return;
  const isOld = number.startsWith("L");
  const path = (isOld && card.dataset.oldPath) || (card.dataset.path ?? "");
  // Only the raw view has the file's own lines.
  const link =
    view === "raw"
      ? make("a", { href: `${address}?${new URLSearchParams({ path, line: number })}` }, `Which release ${isOld ? "removed" : "brought"} this line?`)
      : make("a", { href: card.querySelector(".menu a")?.getAttribute("href") ?? "" }, "Which releases changed this file?");
  link.className = "origin button";
  let text = cell.nextElementSibling;
  while (text && !text.matches(".c")) text = text.nextElementSibling;
  text?.prepend(link);
}
