// Runs the effects' oracle, and prints each fault and a tally of them. `../driver.js` gives the arguments.
import { drive, Tally } from "../driver.js";
import { describe, examine } from "./oracle.js";

const missed = new Tally();
const imprecise = new Tally();
let different = 0;
const { keep, pace } = drive("effects", (seeds, options) => {
  for (const { seed, parts, effects, faults, remarks } of examine(seeds, options)) {
    if (effects.length > 0) different += 1;
    for (const fault of faults) {
      console.log(describe(seed, fault));
      missed.add(`${fault.how}: ${parts.change}`, `effects-${seed}`);
    }
    for (const remark of remarks) imprecise.add(`${remark}: ${parts.change}`, `effects-${seed}`);
  }
});

console.log(`Imprecise, which is no fault: ${imprecise.total}`);
imprecise.print();
console.log(`Faults: ${missed.total}`);
missed.print();
console.log(`${pace}; ${different} had a new effect, and a report missed one ${missed.total} times`);
if (missed.total > 0) {
  console.log(`The failing pairs are in ${keep}, each with its report and its faults.`);
  process.exitCode = 1;
}
