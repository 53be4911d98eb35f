// Runs the commands of the guides, on the real packages that they name, and finds the output that they show.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";

import { mirror } from "../bench/mirror.js";
import { GIT_ENVIRONMENT } from "./support/forge.js";
import { BINARY, receiver, scratch } from "./support/service.js";

const DOCS = join(import.meta.dirname, "../../docs");
const source = await mirror();
after(source.stop);

/** In a `console` block, what follows `$` is a command, with any lines that it continues on. The rest is its output. */
function steps(guide) {
  const found = [];
  for (const [, block, release] of guide.matchAll(/^```console\n([^]*?)^```|^<!-- published now: (.*) -->/gm)) {
    if (release) found.push({ command: "curl -s $SHIPDIFF_NPM_REGISTRY/publish", shown: [] });
    for (const text of block?.split(/^\$ /m).slice(1) ?? []) {
      const [command] = /^(?:.*[|\\]\n)*.*/.exec(text);
      found.push({ command, shown: text.slice(command.length).split("\n").filter((line) => line.trim()) });
    }
  }
  return found;
}

/** The registry as it was before `NAME VERSION` came out, and with that as the latest once it is asked for `/publish`. */
async function registryBefore(release) {
  const [name, version] = release.split(" ");
  let isPublished = false;
  const server = createServer(async ({ url }, response) => {
    if (url === "/publish") return response.end(String((isPublished = true)));
    const listing = await (await fetch(source.environment.SHIPDIFF_NPM_REGISTRY + url)).json();
    if (url === `/${name}`) {
      const rank = (other) => other.localeCompare(version, "en", { numeric: true });
      const kept = Object.entries(listing.versions).filter(([other]) => rank(other) < 0 || (isPublished && rank(other) === 0));
      Object.assign(listing, { versions: Object.fromEntries(kept), "dist-tags": {} });
    }
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(listing));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { SHIPDIFF_NPM_REGISTRY: `http://127.0.0.1:${server.address().port}`, SHIPDIFF_ALLOW_ORIGINS: source.url };
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A reader leaves the service running in a terminal of its own, and stops it before starting another. */
function inShell(command, output) {
  if (!command.startsWith("shipdiff serve")) return `{ ${command}\n} > ${output} 2>&1 || { cat ${output} >&2; exit 1; }`;
  return `kill $! 2> /dev/null && wait; ${command} > ${output} 2>&1 &\nuntil shipdiff ready 2> /dev/null; do kill -0 $! || exit 1; sleep 0.1; done`;
}

for (const name of readdirSync(DOCS).filter((file) => file.startsWith("guide-"))) {
  test(`${name} does what it shows`, async () => {
    const [home, listen, hook] = [scratch(), `127.0.0.1:${await freePort()}`, await receiver()];
    const guide = readFileSync(join(DOCS, name), "utf8").replaceAll("127.0.0.1:8080", listen).replaceAll("https://example.com/hook", hook.url);
    const [all, release] = [steps(guide), /<!-- published now: (.*) -->/.exec(guide)?.[1]];
    symlinkSync(BINARY, join(home, "shipdiff"));
    const env = {
      ...{ PATH: home + delimiter + process.env.PATH, HOME: home, SHIPDIFF_LISTEN: listen, ...GIT_ENVIRONMENT, ...source.environment },
      ...{ npm_config_registry: source.environment.SHIPDIFF_NPM_REGISTRY, npm_config_update_notifier: "false", npm_config_audit: "false" },
      ...(release && (await registryBefore(release))),
    };
    const script = ["trap 'kill $! 2> /dev/null || true' EXIT", ...all.map(({ command }, index) => inShell(command, `~/${index}.out`))];
    await promisify(execFile)("bash", ["-c", script.join("\n")], { cwd: scratch(), env });
    assert.ok(all.length > 2);
    for (const [index, { command, shown }] of all.entries()) {
      const output = readFileSync(join(home, `${index}.out`), "utf8");
      // Lines may be left out, and `…` stands for what differs from run to run.
      let rest = output.replaceAll(/\s+/g, " ");
      for (const piece of shown.flatMap((line) => line.replaceAll(/\s+/g, " ").split("…"))) {
        const at = rest.indexOf(piece.trim());
        assert.ok(at >= 0, `${command}\nlacks: ${piece}\n${output}`);
        rest = rest.slice(at + piece.trim().length);
      }
    }
  });
}
