// Settings live in cookies, so that the server draws each page right the first time.
import { all, onClick } from "./dom.js";
import { saveExpanded } from "./expanded.js";

const THEMES = ["auto", "light", "dark"];
const YEAR_SECONDS = 365 * 24 * 60 * 60;

/**
 * @param {string} name
 * @param {string} value
 */
function remember(name, value) {
  document.cookie = `shipdiff-${name}=${value}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
}

export function startTheme() {
  onClick("#theme", (button) => {
    const { dataset } = document.documentElement;
    dataset.theme = THEMES[(THEMES.indexOf(dataset.theme ?? "auto") + 1) % THEMES.length] ?? "auto";
    button.textContent = `Theme: ${dataset.theme}`;
    remember("theme", dataset.theme);
  });
}

export function startSettings() {
  onClick("[data-setting]", (link) => {
    const name = link.dataset.setting ?? "";
    remember(name, new URL(link.getAttribute("href") ?? "", location.href).searchParams.get(name) ?? "");
    const here = new URL(location.href);
    here.searchParams.delete(name);
    history.replaceState(history.state, "", here);
    saveExpanded();
    location.reload();
  });

}

export function startPickers() {
  const pickers = document.getElementById("pickers");
  if (!(pickers instanceof HTMLFormElement)) return;
  // The back button may bring the page back with what was picked to leave it.
  addEventListener("pageshow", () => pickers.reset());
  for (const picker of all("select[name$=_file]", pickers)) picker.addEventListener("change", () => pickers.requestSubmit());
}
