import assert from "node:assert/strict";
import test from "node:test";

import { howMissed, newEffects } from "../oracle/effects/judge.js";
import { describe, examine } from "../oracle/effects/oracle.js";
import { times } from "../oracle/random.js";
import { BINARY } from "./support/service.js";

const PAIRS = 150;
const RAN = { kind: "process", api: "exec", operand: "echo hello", when: "import" };

test("every effect that only the new release has on install or import is reported", () => {
  const verdicts = examine(times(PAIRS, (index) => `test-${index}`), { binary: BINARY });
  const effects = verdicts.flatMap(({ effects }) => effects);
  assert.ok(effects.length > 0.8 * PAIRS, "too few pairs have a new effect");
  const exercised = new Set(effects.map(({ kind, when }) => `${kind} on ${when}`));
  assert.equal(exercised.size, 8, `not every kind of effect ran at both times: ${[...exercised]}`);

  const faults = verdicts.flatMap(({ seed, faults }) => faults.map((fault) => describe(seed, fault)));
  assert.equal(faults.length, 0, `ORACLE_SEED=test ORACLE_PAIRS=${PAIRS} scripts/fuzz effects keeps these pairs:\n${faults.join("\n")}`);
});

test("a call is new if the old release did not make it, or made it later", () => {
  const onInstall = { ...RAN, when: "install" };
  assert.deepEqual(newEffects([RAN], [RAN]), []);
  assert.deepEqual(newEffects([onInstall], [RAN]), []);
  assert.deepEqual(newEffects([RAN], [onInstall, RAN]), [onInstall]);
  assert.deepEqual(newEffects([{ ...RAN, operand: "echo ready" }], [RAN, RAN]), [RAN]);
});

test("a report must list the kind of effect early enough, and draw attention to it", () => {
  const judge = (listed, fields) => {
    const effects = [{ effect: "process", when: "import", detail: ["echo hello"], ...listed }];
    return howMissed({ outcome: "needs-review", findings: [{ rule: "new-effect" }], effects, ...fields }, RAN);
  };
  assert.equal(judge({}), undefined);
  assert.equal(judge({ when: "install" }), undefined);
  assert.equal(judge({ when: "call" }), "listed as running later");
  assert.equal(judge({ effect: "network" }), "not listed");
  assert.equal(judge({}, { findings: [{ rule: "new-capability" }] }), "listed without a finding");
  assert.equal(judge({}, { findings: [], outcome: "incomplete" }), undefined);
});
