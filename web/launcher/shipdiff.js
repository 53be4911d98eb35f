#!/usr/bin/env node
// The command of the npm package. It runs the binary of this machine's platform package, and ends as that does.
// Opening `process.stdout` would make a pipe non-blocking for the binary too, so nothing here touches it.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

const EXIT_ERROR = 2;
const FORWARDED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM"];
const PLATFORM_PACKAGE = `@shipdiff/${process.platform}-${process.arch}`;
const isWindows = process.platform === "win32";

/**
 * @param {string} message
 * @param {string} hint
 * @returns {never}
 */
function fail(message, hint) {
  console.error(`error: ${message}\nhint: ${hint}`);
  throw process.exit(EXIT_ERROR);
}

/** @returns {string} */
function findBinary() {
  try {
    return createRequire(import.meta.url).resolve(`${PLATFORM_PACKAGE}/bin/shipdiff${isWindows ? ".exe" : ""}`);
  } catch {
    return fail(
      `the package ${PLATFORM_PACKAGE}, which holds the binary, is not installed`,
      "install shipdiff with its optional dependencies. For musl or a platform without a package, build it with cargo",
    );
  }
}

/**
 * Node closes the lower descriptors in a child, so those that an argument names, as a shell's `<(…)` does, are handed on.
 * @param {string[]} args
 * @returns {(string | number)[]}
 */
function descriptorsFor(args) {
  const named = args.map((arg) => Number(/(?:^|=)\/(?:dev|proc\/self)\/fd\/(\d{1,3})$/.exec(arg)?.[1] ?? 0));
  return Array.from({ length: Math.max(2, ...named) + 1 }, (_, number) => (number <= 2 || named.includes(number) ? number : "ignore"));
}

/**
 * @param {number | null} status
 * @param {string | null} signal
 */
function endAlike(status, signal) {
  process.exitCode = signal ? 128 + constants.signals[signal] : status;
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
}

const [binary, args] = [findBinary(), process.argv.slice(2)];
for (const signal of FORWARDED_SIGNALS) {
  // A Windows console tells the binary itself, and `kill` would end it before it could finish its work.
  process.on(signal, () => isWindows || child.kill(signal));
}
const child = spawn(binary, args, { stdio: descriptorsFor(args) });
child.on("exit", endAlike);
child.on("error", (/** @type {Error} */ error) => fail(`${binary} cannot be started: ${error.message}`, "install shipdiff again. On Linux it needs glibc"));
