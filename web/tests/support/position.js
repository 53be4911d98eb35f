// What is on screen once loading has ended. These use only the calls that the Firefox driver has too.
import assert from "node:assert/strict";

import { eventually } from "./service.js";

/** Nothing is being fetched, nothing near the window waits to be, and the page has stopped moving. */
export function settled(page) {
  const isSettled = async () => {
    const state = () => `${scrollY} ${document.documentElement.scrollHeight}`;
    const before = state();
    for (let frame = 0; frame < 4; frame += 1) await new Promise(requestAnimationFrame);
    const isNear = (slot) => slot.getBoundingClientRect().bottom > -1100 && slot.getBoundingClientRect().top < innerHeight + 1100;
    const waiting = [...document.querySelectorAll(".cards :is([open] > .pending, .more.panel)")].some(isNear);
    return document.readyState === "complete" && !!document.querySelector("#diff") && !waiting && !document.querySelector("[aria-busy]") && before === state();
  };
  // A page that is being replaced cannot answer.
  return eventually(() => page.evaluate(isSettled).catch(() => false));
}

/** Where the first match starts in the window, if it can be seen there: not under a bar, and not clipped. */
export function seenAt(page, selector) {
  return page.evaluate((selector) => {
    const element = document.querySelector(selector);
    const box = element?.getClientRects()[0];
    const point = box && { x: Math.round(box.left + Math.min(box.width / 2, 40)), y: Math.round(box.top + Math.min(box.height / 2, 8)) };
    return point && element.contains(document.elementFromPoint(point.x, point.y)) ? point : undefined;
  }, selector);
}

export async function assertOnScreen(page, selector) {
  await settled(page);
  assert.ok(await seenAt(page, selector), `${selector} is not on screen`);
}

export const file = (path) => `.file[data-path="${path}"]`;

/** The file and the number of the first line that can be read, and its height in the window. */
export async function reading(page) {
  await settled(page);
  return page.evaluate(() => {
    for (let y = 100; y < innerHeight; y += 4) {
      const row = document.elementFromPoint(innerWidth - 60, y)?.closest("tr");
      if (row) return { path: row.closest(".file").dataset.path, text: row.lastElementChild.textContent, top: Math.round(row.getBoundingClientRect().top) };
    }
  });
}

export async function wheel(page, distance) {
  const before = await page.evaluate(() => scrollY);
  await page.mouse.move(await page.evaluate(() => innerWidth - 60), 400);
  await page.mouse.wheel(0, distance);
  await eventually(async () => (await page.evaluate(() => scrollY)) !== before);
  await settled(page);
}
