// A registry on loopback that answers from disk. What it lacks it fetches once from this machine's own registries.
// Like the public ones, it compresses its listings and answers conditional requests.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { CACHE } from "./measure.js";

const FOLDER = join(CACHE, "mirror");
const ASK_PIP = "from pip._internal.models.index import PyPI; print(PyPI.simple_url)";

/** @param {string} program @param {string[]} args */
const address = (program, args) => execFileSync(program, args, { encoding: "utf8" }).trim().replace(/\/?$/, "/");

/**
 * @param {URL} url
 * @returns {Promise<Buffer | undefined>} Nothing if the registry has no such thing.
 */
async function stored(url) {
  const path = join(FOLDER, createHash("sha256").update(url.href).digest("hex"));
  if (!existsSync(path)) {
    const response = await fetch(url, { headers: { accept: "application/vnd.pypi.simple.v1+json, application/json" } });
    if (!response.ok && response.status !== 404) throw new Error(`${url} answered ${response.status}`);
    writeFileSync(`${path}.part`, response.ok ? Buffer.from(await response.arrayBuffer()) : "");
    renameSync(`${path}.part`, path);
  }
  const body = readFileSync(path);
  return body.length > 0 ? body : undefined;
}

export async function mirror() {
  mkdirSync(FOLDER, { recursive: true });
  const upstream = { npm: address("npm", ["config", "get", "registry"]), simple: process.env.PIP_INDEX_URL?.replace(/\/?$/, "/") ?? address("python3", ["-I", "-c", ASK_PIP]) };
  /** @type {Map<string, URL>} */
  const archives = new Map();
  /** @type {Map<string, Promise<{ body: Buffer, gzipped?: Buffer, etag?: string } | undefined>>} */
  const replies = new Map();
  const served = { archiveBytes: 0, listingBytes: 0 };

  /** @param {string} link @param {URL} base */
  function relink(link, base) {
    const original = new URL(link, base);
    archives.set(`/files${original.pathname}`, original);
    return `${url}/files${original.pathname}`;
  }

  /** @param {string} path */
  async function load(path) {
    const [, kind, rest] = /^\/(npm|simple)\/(.*)/.exec(path) ?? [];
    if (!kind) {
      const body = archives.has(path) && (await stored(archives.get(path)));
      return body ? { body } : undefined;
    }
    const base = new URL(rest, upstream[kind]);
    const body = await stored(base);
    if (!body) return undefined;
    const listing = JSON.parse(body);
    if (kind === "simple") listing.files.forEach((file) => (file.url = relink(file.url, base)));
    else Object.values(listing.versions ?? {}).forEach(({ dist }) => (dist.tarball = relink(dist.tarball, base)));
    const json = Buffer.from(JSON.stringify(listing));
    return { body: json, gzipped: gzipSync(json), etag: `"${createHash("sha256").update(json).digest("hex")}"` };
  }

  const server = createServer(async ({ url: path, headers }, response) => {
    if (!replies.has(path)) replies.set(path, load(path));
    const reply = await replies.get(path);
    if (!reply) return response.writeHead(404).end();
    if (reply.etag) response.setHeader("etag", reply.etag);
    if (reply.etag && reply.etag === headers["if-none-match"]) return response.writeHead(304).end();
    const isGzipped = reply.gzipped && headers["accept-encoding"]?.includes("gzip");
    if (isGzipped) response.setHeader("content-encoding", "gzip");
    const body = isGzipped ? reply.gzipped : reply.body;
    served[archives.has(path) ? "archiveBytes" : "listingBytes"] += body.length;
    response.writeHead(200, { "content-type": "application/json", "content-length": body.length }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, served, environment: { SHIPDIFF_NPM_REGISTRY: `${url}/npm`, SHIPDIFF_PYPI_INDEX: `${url}/simple` }, stop: () => server.close().closeAllConnections() };
}
