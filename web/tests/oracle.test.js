import assert from "node:assert/strict";
import test from "node:test";

import { howHidden } from "../oracle/judge.js";
import { examine } from "../oracle/oracle.js";
import { times } from "../oracle/random.js";
import { CLASSES, countedClasses, parseReview } from "../oracle/review.js";
import { BINARY } from "./support/service.js";

const [BATCHES, BATCH] = [3, 40];
const FOLDS = [
  "formatting-only", "map-only", "moved", "moved-code", "record-verified", "references-only", "repeated", "same-change", "same-contents", "version-only",
];
const FEATURES = [...FOLDS, ...CLASSES, "aligned view", "contents view", "renamed", "another order", "copies"];

test("every generated change of behaviour is printed or truthfully named, at both depths", () => {
  const verdicts = times(BATCHES, (batch) => examine(times(BATCH, (index) => `test-${batch * BATCH + index}`), { binary: BINARY })).flat();
  const faults = verdicts.flatMap(({ seed, faults }) => faults.map(({ kind, depth, how, path }) => `${seed}: ${kind} in ${path}, at ${depth} depth: ${how}`));
  assert.deepEqual(faults, [], `ORACLE_SEED=test SECONDS_EACH=60 scripts/fuzz oracle keeps these pairs:\n${faults.join("\n")}`);

  assert.ok(verdicts.filter(({ different }) => different > 0).length > 0.9 * verdicts.length, "too few pairs differ in behaviour");
  const used = new Set(verdicts.flatMap(({ used }) => used));
  assert.deepEqual(FEATURES.filter((feature) => !used.has(feature)), [], "no pair exercises these");
});

test("a name excuses a change only under a claim that is true of it", () => {
  const review = parseReview(`
=== a.js (modified)
@@ -1,2 +1,2 @@
 context(2);
-f(1);
+f(2);

=== b.js (modified)
# 2 hunks folded: same-change, at lines 12, 40 (see a.js)

=== list.txt (modified, lines view)
# Line endings change from CRLF to LF on 2 lines.

Folded as moved, 52 files: the same bytes
  {old → new}/sub/: a.js, b.js
  ./: {c.js → d.js}

Folded as same-change, 52 files: shown elsewhere
  lib/: e.js, f.js (see a.js)

Folded as version-only, 1 file: the version
  v.js
`);
  const judge = (path, fields) => howHidden(review, { path, shows: ["+f( 2 )"], ...fields });
  assert.equal(judge("a.js"), undefined);
  assert.equal(judge("a.js", { shows: ["+context(2)", "+f(1)"] }), "open, but not printed");
  assert.equal(judge("b.js", { twins: ["a.js"] }), undefined);
  assert.equal(judge("b.js"), "hunk folded as same-change");
  assert.equal(judge("lib/e.js", { twins: ["a.js"] }), undefined);
  assert.equal(judge("lib/e.js", { twins: ["b.js"] }), "folded as same-change");
  assert.equal(judge("lib/g.js", { twins: ["a.js"] }), "never named");
  assert.equal(judge("list.txt", { claim: "line-endings" }), undefined);
  assert.equal(judge("list.txt"), "open, but not printed");
  assert.equal(judge(["old/sub/b.js", "new/sub/b.js"], { claim: "move" }), undefined);
  assert.equal(judge(["c.js", "d.js"], { claim: "move" }), undefined);
  assert.equal(judge(["x.js", "d.js"], { claim: "move" }), "folded as moved");
  assert.equal(judge("v.js", { claim: "version" }), undefined);
  assert.equal(judge("v.js"), "folded as version-only");
});

test("a count excuses only a bulk change, and a note only what it names", () => {
  const text = `
=== a.js (modified, aligned view)
# \`left\` is renamed to \`right\`.
@@ -1,2 +1,2 @@
 context(2);
-f(1);
+f(2);
# 2 hunks folded: repeated, at lines 12, 40

Set aside, as not code that runs:
  data, 1 file: tens of values change
`;
  assert.deepEqual(countedClasses(text), ["data"]);
  const judge = (path, fields, counted = ["data"]) => howHidden(parseReview(text), { path, shows: ["+f(2)"], ...fields }, counted);
  assert.equal(judge("table.json", { claim: "bulk" }), undefined);
  assert.equal(judge("table.json", { claim: "bulk" }, []), "never named");
  assert.equal(judge("table.json"), "set aside or never named");
  assert.equal(judge("a.js", { places: [2, 12, 40] }), undefined);
  assert.equal(judge("a.js", { places: [2, 12, 30] }), "a place is neither printed nor named");
  assert.equal(judge("a.js", { shows: [], renames: ["left", "right"] }), undefined);
  assert.equal(judge("a.js", { shows: [], renames: ["left", "other"] }), "hunk folded as repeated");
});
