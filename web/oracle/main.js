// Runs the folds' oracle, and prints a tally of its faults. `driver.js` gives the arguments.
import { drive, Tally } from "./driver.js";
import { examine } from "./oracle.js";

const hidden = new Tally();
let different = 0;
const { keep, pace } = drive("oracle", (seeds, options) => {
  for (const verdict of examine(seeds, options)) {
    different += verdict.different;
    for (const { kind, depth, how } of verdict.faults) hidden.add(`${how}: ${kind}, at ${depth} depth`, `oracle-${verdict.seed}`);
  }
});

hidden.print();
console.log(`${pace}; ${different} mutations changed behaviour, and a review hid one ${hidden.total} times`);
if (hidden.total > 0) {
  console.log(`The failing pairs are in ${keep}, each with its reviews and its faults.`);
  process.exitCode = 1;
}
