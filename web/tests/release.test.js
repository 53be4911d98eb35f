// What can be tried of the release workflow without GitHub.
import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import { bash, readYaml } from "./support/runners.js";
import { scratch } from "./support/service.js";

const { build, release } = readYaml(".github/workflows/release.yml").jobs;

test("a Linux binary that needs a later glibc than the last release's is refused, whichever runner built it", async () => {
  const { run } = build.steps.find((step) => step.name?.includes("glibc"));
  for (const [tag, expected] of Object.entries({ manylinux_2_34_x86_64: 0, manylinux_2_35_aarch64: 0, manylinux_2_39_x86_64: 1, any: 1 })) {
    const { status } = await bash(`mkdir packages; touch packages/shipdiff-1.0.0-py3-none-${tag}.whl\n${run}`, scratch());
    assert.equal(status, expected, tag);
  }
});

test("a private repository attests its release only if it asks to", () => {
  const step = release.steps.find(({ uses }) => uses?.startsWith("actions/attest-build-provenance@"));
  // This condition means the same in JavaScript.
  const attests = (isPrivate, vars) => runInNewContext(step.if ?? "true", { github: { event: { repository: { private: isPrivate } } }, vars });
  assert.deepEqual([attests(false, {}), attests(true, {}), attests(true, { ATTEST_RELEASES: "true" })], [true, false, true]);
});
