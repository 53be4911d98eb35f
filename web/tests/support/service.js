// Starts the built binary, and the things that it talks to.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { gzipSync } from "node:zlib";

export const BINARY = process.env.SHIPDIFF_TEST_BINARY ?? resolve(process.env.CARGO_TARGET_DIR ?? join(import.meta.dirname, "../../../target"), "debug/shipdiff");

const scratchFolders = [];
process.on("exit", () => scratchFolders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "shipdiff-"));
  scratchFolders.push(folder);
  return folder;
}

export async function serve(environment, binary = BINARY) {
  const env = { SHIPDIFF_DATA_DIR: scratch(), SHIPDIFF_ADMIN_TOKEN: "admin", ...environment };
  const child = spawn(binary, ["serve", "--listen", "127.0.0.1:0"], { env, stdio: ["ignore", "pipe", "ignore"] });
  const [line] = await once(createInterface(child.stdout), "line");
  return { url: line.split(" ").at(-1), pid: child.pid, stop: () => child.kill("SIGKILL") };
}

export function tarball(files) {
  const blocks = Object.entries(files).flatMap(([path, contents]) => {
    const [header, body] = [Buffer.alloc(512), Buffer.from(contents)];
    header.write(`package/${path}`);
    header.write(body.length.toString(8), 124);
    header.write("        0", 148);
    header.write(`${header.reduce((sum, byte) => sum + byte).toString(8)}\0`, 148);
    return [header, body, Buffer.alloc(-body.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

function zip(files) {
  const script = "import json, sys, zipfile\nwith zipfile.ZipFile(sys.stdout.buffer, 'w') as z: [z.writestr(*it) for it in json.load(sys.stdin).items()]";
  return execFileSync("python3", ["-c", script], { input: JSON.stringify(files) });
}

/** An npm registry and a Python index. A request waits for whatever `held` has for its path; `asked` has its times. Paths in `failing` get 503. */
export async function registry() {
  const [bodies, held, asked, failing] = [new Map(), new Map(), new Map(), new Set()];
  const server = createServer(async ({ url }, response) => {
    asked.set(url, [...(asked.get(url) ?? []), Date.now()]);
    await held.get(url);
    if (failing.has(url)) return response.writeHead(503).end();
    const body = bodies.get(decodeURIComponent(url));
    response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const document = (path, empty) => bodies.get(path) ?? bodies.set(path, empty).get(path);
  return {
    environment: { SHIPDIFF_NPM_REGISTRY: url, SHIPDIFF_PYPI_INDEX: `${url}/simple` },
    held,
    asked,
    failing,
    publish(name, version, files, fields = {}) {
      const [manifest, path] = [{ name, version, ...fields }, `/${name}/-/${version}.tgz`];
      bodies.set(path, Buffer.isBuffer(files) ? files : tarball({ "package.json": JSON.stringify(manifest, null, 2), ...files }));
      const packument = document(`/${name}`, { versions: {}, time: {} });
      packument.versions[version] = { ...manifest, dist: { tarball: url + path, shasum: createHash("sha1").update(bodies.get(path)).digest("hex") } };
      packument.time[version] = "2024-05-06T00:00:00Z";
      packument["dist-tags"] = { latest: version };
    },
    list: (name, packument) => bodies.set(`/${name}`, packument),
    unpublish: (name, version) => delete bodies.get(`/${name}`).versions[version],
    upload(name, filename, files, yanked = false) {
      bodies.set(`/${filename}`, filename.endsWith(".whl") ? zip(files) : tarball(files));
      document(`/simple/${name}/`, { files: [] }).files.push({ filename, url: `/${filename}`, hashes: {}, yanked });
    },
    stop: () => server.close().closeAllConnections(),
  };
}

/** A webhook receiver that answers with its `status` and keeps its `requests`. */
export async function receiver() {
  const state = { status: 200, requests: [] };
  const server = createServer(async (request, response) => {
    state.requests.push({ headers: request.headers, body: Buffer.concat(await request.toArray()).toString() });
    response.writeHead(state.status).end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return Object.assign(state, { url: `http://127.0.0.1:${server.address().port}/hook` });
}

/** Waits for `get` to give something. The limit only keeps a failure from hanging. */
export async function eventually(get) {
  for (let tries = 0; tries < 600; tries += 1) {
    const value = await get();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  throw new Error(`Never happened: ${get}`);
}
