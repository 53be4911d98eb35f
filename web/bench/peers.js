// shipdiff beside Bun, git, npm and the cost of inflating alone. They take turns, and each keeps its best run.
import { mkdtempSync, rmSync } from "node:fs";

import { BUILDS, bun, geometricMean, inTurn, measure, pairs, table } from "./measure.js";

const ROUNDS = Number(process.env.ROUNDS ?? 6);
/** npm takes minutes on some pairs. */
const NPM_SECONDS = Number(process.env.NPM_SECONDS ?? 10);
const UNPACK = {
  npm: 'tar xzf "$1" -C a --strip-components=1 & tar xzf "$2" -C b --strip-components=1',
  pypi: 'unzip -q "$1" -d a & unzip -q "$2" -d b',
};
const FORMS = { patch: ["--format", "patch"], review: ["--format", "review"], brief: ["--depth", "brief"] };

const results = pairs().map(({ ecosystem, name, files }) => {
  const [best, isNpm] = [{}, ecosystem === "npm"];
  for (let round = 0; round < ROUNDS; round += 1) {
    const ram = mkdtempSync("/dev/shm/shipdiff-");
    const commands = {
      git: ["sh", "-c", `cd ${ram}; mkdir a b; ${UNPACK[ecosystem]}; wait; git diff --no-index -M a b; [ $? -le 1 ]`, "-", ...files],
      floor: isNpm && ["sh", "-c", 'libdeflate-gunzip -c <"$1" >/dev/null & libdeflate-gunzip -c <"$2" >/dev/null; wait', "-", ...files],
      bun: isNpm && [bun(), "pm", "diff", ...files],
      npm: isNpm && round === 0 && NPM_SECONDS > 0 && ["npm", "diff", ...files.map((it) => `--diff=${it}`)],
    };
    for (const { binary, label } of BUILDS) {
      for (const [form, flags] of Object.entries(FORMS)) commands[form + label] = [binary, "diff", ...files, ...flags];
    }
    for (const [tool, command] of inTurn(Object.entries(commands).filter(([, command]) => command), round)) {
      const run = measure(command, tool === "npm" ? NPM_SECONDS : undefined);
      if (run.status !== 0 && tool !== "npm") throw new Error(`${tool} failed on ${name}`);
      if (!(best[tool]?.ms < run.ms)) best[tool] = run;
    }
    rmSync(ram, { recursive: true });
  }
  return { name, ...best, peerMs: Math.min(best.git.ms, best.bun?.ms ?? Infinity) };
});

const lead = (result, label) => result.peerMs / result[`patch${label}`].ms;
const rowsOf = (result) =>
  BUILDS.map(({ label }) => {
    const { name, floor, bun, git, npm } = result;
    const [patch, review, brief] = Object.keys(FORMS).map((form) => result[form + label]);
    const npmMs = npm?.status ? `over ${NPM_SECONDS} s` : npm?.ms;
    return [name + label, floor?.ms, bun?.ms, git.ms, npmMs, patch.ms, `${lead(result, label).toFixed(1)}×`, review.ms, brief.ms, bun?.mb, patch.mb, review.mb, git.kb, review.kb];
  });
table(
  ["Pair", "floor ms", "Bun ms", "git ms", "npm ms", "patch ms", "lead", "review ms", "brief ms", "Bun MB", "patch MB", "review MB", "git KB", "review KB"],
  results.flatMap(rowsOf),
);

const meansOf = ({ label }) => {
  const leads = results.map((result) => lead(result, label));
  const reviews = results.filter((result) => result.bun).map((result) => result[`review${label}`].ms / result.bun.ms);
  const briefs = results.map((result) => result[`brief${label}`].ms / result[`review${label}`].ms);
  return [`all pairs${label}`, ...[leads, reviews, briefs].map((values) => geometricMean(values).toFixed(2))];
};
table(["Geometric mean", "patch: lead", "review: times Bun's time", "brief: share of a review's time"], BUILDS.map(meansOf));
