// Starts the built binary, and the things that it talks to.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { gzipSync } from "node:zlib";

export const BINARY = process.env.SHIPDIFF_BINARY ?? resolve(process.env.CARGO_TARGET_DIR ?? join(import.meta.dirname, "../../../target"), "debug/shipdiff");

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "shipdiff-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function serve(environment) {
  const env = { ...environment, SHIPDIFF_DATA_DIR: scratch() };
  const child = spawn(BINARY, ["serve", "--listen", "127.0.0.1:0"], { env, stdio: ["ignore", "pipe", "ignore"] });
  const [line] = await once(createInterface(child.stdout), "line");
  return { url: line.split(" ").at(-1), stop: () => child.kill("SIGKILL") };
}

function tarball(files) {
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

/** An npm registry and a Python index. A request waits for whatever `held` has for its path. */
export async function registry() {
  const [bodies, held] = [new Map(), new Map()];
  const server = createServer(async ({ url }, response) => {
    await held.get(url);
    const body = bodies.get(url);
    response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const document = (path, empty) => bodies.get(path) ?? bodies.set(path, empty).get(path);
  return {
    environment: { SHIPDIFF_NPM_REGISTRY: url, SHIPDIFF_PYPI_INDEX: `${url}/simple` },
    held,
    publish(name, version, files, fields = {}) {
      const [manifest, path] = [{ name, version, ...fields }, `/${name}/-/${version}.tgz`];
      bodies.set(path, tarball({ "package.json": JSON.stringify(manifest, null, 2), ...files }));
      const packument = document(`/${name}`, { versions: {}, time: {} });
      packument.versions[version] = { ...manifest, dist: { tarball: url + path, shasum: createHash("sha1").update(bodies.get(path)).digest("hex") } };
      packument.time[version] = "2024-05-06T00:00:00Z";
      packument["dist-tags"] = { latest: version };
    },
    upload(name, filename, files, yanked = false) {
      bodies.set(`/${filename}`, tarball(files));
      document(`/simple/${name}/`, { files: [] }).files.push({ filename, url: `/${filename}`, hashes: {}, yanked });
    },
    stop: () => server.close().closeAllConnections(),
  };
}
