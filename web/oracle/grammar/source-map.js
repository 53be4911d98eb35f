/** @import { Text } from "../types.js" */
import { both, mapped } from "../text.js";

/**
 * A valid map with one name. The name starts at a multiple of three bytes, so its base64 is a part of the map's.
 * @param {Text} name
 * @param {Text} [mappings]
 */
export function sourceMap(name, mappings = "AAAA") {
  return both`{"version":3,"names":["","a","${name}"],"sources":["s.js"],"mappings":"${mappings}"}`;
}

/** @param {string} text */
export function base64(text) {
  return /** @type {string} */ (Buffer.from(text).toString("base64"));
}

/**
 * @param {Text} map
 * @param {"base64" | "percent"} encoding
 */
export function inlineLink(map, encoding) {
  const data = mapped(map, (text) => (encoding === "base64" ? `;base64,${base64(text)}` : `,${text.replaceAll('"', "%22")}`));
  return both`sourceMappingURL=data:application/json${data}`;
}
