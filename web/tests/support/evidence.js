import assert from "node:assert/strict";

const bare = (code) => code.replaceAll(/\s/g, "").replaceAll(/['`]/g, '"');

/** Waits until the page has landed on its marked evidence, and gives the marked text. */
export async function marked(page) {
  const mark = page.locator(".target .found").or(page.locator("tr.target:not(:has(.found))")).first();
  await page.waitForFunction((element) => {
    const { top, bottom } = element.getClientRects()[0];
    const bar = document.querySelector(".tools")?.getBoundingClientRect().bottom ?? 0;
    return bottom > bar && top < innerHeight - 10;
  }, await mark.elementHandle());
  return mark.evaluate((element) => (element.matches("tr") ? element.querySelector(".c:last-child") : element).textContent);
}

/** A quotation may be cut, and may run on past the line that is marked. */
export function assertQuotes(text, code, message) {
  const [shown, quoted] = [bare(text), bare(code.split("\n")[0].replace(/^…/, "").split(/…|\*{4}/)[0])];
  assert.ok(shown.length > 0 && (quoted.startsWith(shown) || shown.includes(quoted)), `${message}: ${code} is marked as ${text}`);
}

/** Posts an update, and waits for its report. */
export async function reviewed(request, data, headers = {}) {
  const { id } = await (await request.post("/api/v1/updates", { data, headers })).json();
  for (;;) {
    const update = await (await request.get(`/api/v1/updates/${id}`, { headers })).json();
    if (update.status !== "reviewing") return { ...update, path: `/updates/${id}` };
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
}
