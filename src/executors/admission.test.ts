import fc from "fast-check";
import { expect, test } from "vitest";
import { hasRoom, workersNeeded } from "./admission.ts";

test("the rule agrees with the JDK's steps: core workers, the queue, more workers, rejection", () => {
  const property = fc.property(fc.nat(5), fc.nat(5), fc.nat(5), (core, extra, queueCapacity) => {
    const limits = { core, max: Math.max(core + extra, 1), queueCapacity };
    let workers = 0;
    let queued = 0;
    for (;;) {
      const admitted = hasRoom(workers + queued, limits);
      if (workers < core || workers === 0) workers++;
      else if (queued < queueCapacity) queued++;
      else if (workers < limits.max) workers++;
      else return !admitted;
      expect([admitted, workersNeeded(workers + queued, limits)]).toEqual([true, workers]);
    }
  });
  fc.assert(property, { seed: 1 });
});
