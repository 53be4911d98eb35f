// A browser never sends the part of an address after `#`, so the form has to carry it to the page that was asked for.
import { one } from "./dom.js";

export function startSignIn() {
  const next = one("#sign-in [name=next]", HTMLInputElement);
  if (!next.value.includes("#")) next.value += location.hash;
}
