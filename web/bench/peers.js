// shipdiff beside Bun, git, npm and the cost of inflating alone. They take turns, and each keeps its best run.
import { mkdtempSync, rmSync } from "node:fs";

import { BINARY } from "../tests/support/service.js";
import { BASELINE, bun, measure, pairs, table } from "./measure.js";

const ROUNDS = 5;
/** npm takes minutes on some pairs. */
const NPM_SECONDS = Number(process.env.NPM_SECONDS ?? 10);
const UNPACK = {
  npm: 'tar xzf "$1" -C a --strip-components=1 & tar xzf "$2" -C b --strip-components=1',
  pypi: 'unzip -q "$1" -d a & unzip -q "$2" -d b',
};

const results = pairs().map(({ ecosystem, name, files }) => {
  const [best, isNpm] = [{}, ecosystem === "npm"];
  for (let round = 0; round < ROUNDS; round += 1) {
    const ram = mkdtempSync("/dev/shm/shipdiff-");
    const commands = {
      patch: [BINARY, "diff", ...files, "--format", "patch"],
      review: [BINARY, "diff", ...files, "--format", "review"],
      oldPatch: [BASELINE, "diff", ...files, "--format", "patch"],
      oldReview: [BASELINE, "diff", ...files, "--format", "review"],
      git: ["sh", "-c", `cd ${ram}; mkdir a b; ${UNPACK[ecosystem]}; wait; git diff --no-index -M a b; [ $? -le 1 ]`, "-", ...files],
      floor: isNpm && ["sh", "-c", 'libdeflate-gunzip -c <"$1" >/dev/null & libdeflate-gunzip -c <"$2" >/dev/null; wait', "-", ...files],
      bun: isNpm && [bun(), "pm", "diff", ...files],
      npm: isNpm && round === 0 && NPM_SECONDS > 0 && ["npm", "diff", ...files.map((it) => `--diff=${it}`)],
    };
    for (const [tool, command] of Object.entries(commands).filter(([, it]) => it)) {
      const run = measure(command, tool === "npm" ? NPM_SECONDS : undefined);
      if (run.status !== 0 && tool !== "npm") throw new Error(`${tool} failed on ${name}`);
      if (!(best[tool]?.ms < run.ms)) best[tool] = run;
    }
    rmSync(ram, { recursive: true });
  }
  return { name, ...best, lead: Math.min(best.git.ms, best.bun?.ms ?? Infinity) / best.patch.ms };
});

table(
  ["Pair", "floor ms", "Bun ms", "git ms", "npm ms", "patch ms", "lead", "review ms", "Bun MB", "patch MB", "review MB", "git KB", "review KB"],
  results.map(({ name, floor, bun, git, npm, patch, review, lead }) => [
    name, floor?.ms, bun?.ms, git.ms, npm?.status ? `over ${NPM_SECONDS} s` : npm?.ms, patch.ms, `${lead.toFixed(1)}×`, review.ms, bun?.mb, patch.mb, review.mb, git.kb, review.kb,
  ]),
);
const mean = (values) => Math.exp(values.reduce((sum, it) => sum + Math.log(it), 0) / values.length).toFixed(2);
const means = (patch, review) => [mean(results.map((it) => (it.lead * it.patch.ms) / it[patch].ms)), mean(results.filter((it) => it.bun).map((it) => it[review].ms / it.bun.ms))];
table(["Geometric mean", "patch: lead", "review: times Bun's time"], [["now", ...means("patch", "review")], ["baseline", ...means("oldPatch", "oldReview")]]);
