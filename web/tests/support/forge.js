// A forge for the recipes of docs/examples: repositories on disk, and the comments of one request on loopback.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";

import { scratch } from "./service.js";

export const TOKEN = "bot-token";
export const BOT = { id: 7, login: "github-actions[bot]" };

/** What keeps git from this machine's settings. */
export const GIT_ENVIRONMENT = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "t",
  GIT_AUTHOR_EMAIL: "t@example.com",
  GIT_COMMITTER_NAME: "t",
  GIT_COMMITTER_EMAIL: "t@example.com",
};

export function git(folder, ...words) {
  const env = { PATH: process.env.PATH, ...GIT_ENVIRONMENT };
  return execFileSync("git", words, { cwd: folder, env, encoding: "utf8", stdio: "pipe" }).trim();
}

/** A project whose `main` holds `files`, with a contributor's clone that is on the branch `topic`. */
export function project(files) {
  const folder = scratch();
  const [upstream, fork, clone] = ["upstream.git", "fork.git", "clone"].map((name) => join(folder, name));
  for (const path of [upstream, fork]) git(folder, "init", "--bare", "--initial-branch=main", path);
  git(folder, "init", "--initial-branch=main", clone);
  git(clone, "remote", "add", "origin", upstream);

  /** A file whose text is null is deleted. */
  function commit(branch, changes) {
    git(clone, "checkout", branch);
    write(changes);
  }

  function write(changes) {
    for (const [path, text] of Object.entries(changes)) {
      mkdirSync(dirname(join(clone, path)), { recursive: true });
      if (text === null) rmSync(join(clone, path));
      else writeFileSync(join(clone, path), text);
    }
    git(clone, "add", "--all");
    git(clone, "commit", "--allow-empty", "--message", "change");
  }

  /** Adds commits that change nothing. One process makes them all, since a process for each would be slow. */
  function pad(branch, count) {
    const empty = (index) => `commit refs/heads/${branch}\ncommitter t <t@example.com> now\ndata <<END\n${branch} ${index}\nEND\n`;
    const input = Array.from({ length: count }, (_, index) => empty(index) + (index === 0 ? `from ${branch}^0\n` : "")).join("");
    execFileSync("git", ["fast-import", "--quiet", "--date-format=now"], { cwd: clone, input, env: { PATH: process.env.PATH, ...GIT_ENVIRONMENT } });
  }

  /** As on both forges, the target has the request's commits under a ref that is no branch. A fork's `main` is stale. */
  function push() {
    git(clone, "push", "--force", "origin", "main", "topic:refs/requests/5/head");
    git(clone, "push", "--force", fork, "topic", "first:refs/heads/main");
    return git(clone, "rev-parse", "topic");
  }

  write(files);
  git(clone, "branch", "topic");
  git(clone, "branch", "first");
  return { upstream, fork, clone, commit, pad, push };
}

/** GitHub's and GitLab's API for the comments of request 5, and the file `archive` to download. */
export async function forge(archive) {
  const state = { comments: [], writes: 0, refusesWrites: false };
  const LISTS = ["/repos/owner/project/issues/5/comments", "/projects/42/merge_requests/5/notes"];
  const EDIT = /^(?:PATCH \/repos\/owner\/project\/issues\/comments|PUT \/projects\/42\/merge_requests\/5\/notes)\/(\d+)$/;

  function add(author, body) {
    state.comments.push({ id: 1000 + state.comments.length, user: author, author, body });
    return state.comments.at(-1);
  }

  function answer({ method, url, headers }, sent) {
    const { pathname, searchParams } = new URL(url, "http://127.0.0.1");
    if (headers.authorization !== `Bearer ${TOKEN}`) return [401, {}];
    if (pathname === "/user") return [200, BOT];
    if (method === "GET" && LISTS.includes(pathname)) {
      const [size, page] = [Number(searchParams.get("per_page") ?? 20), Number(searchParams.get("page") ?? 1)];
      return [200, state.comments.slice((page - 1) * size, page * size)];
    }
    state.writes += 1;
    if (state.refusesWrites) return [403, {}];
    if (headers["content-type"] !== "application/json") return [415, {}];
    const { body } = JSON.parse(sent);
    if (method === "POST" && LISTS.includes(pathname)) return [201, add(BOT, body)];
    const edited = state.comments.find(({ id }) => String(id) === `${method} ${pathname}`.match(EDIT)?.[1]);
    return edited ? [200, Object.assign(edited, { body })] : [404, {}];
  }

  const server = createServer(async (request, response) => {
    if (request.url === "/archive") return response.end(readFileSync(archive));
    const [status, body] = answer(request, Buffer.concat(await request.toArray()).toString());
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return Object.assign(state, { url: `http://127.0.0.1:${server.address().port}`, add });
}
