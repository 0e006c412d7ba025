import fc from "fast-check";
import { expect, it } from "vitest";
import { Timeline } from "./timeline.ts";

/** Clocks as real ones are: the wall clock is rounded down, and time passes between any two readings. */
function setUp(pauses) {
  const world = { time: 0.25, offset: 1_900_000_000_000.5, readings: 0 };
  const read = () => {
    world.time += pauses[world.readings++ % pauses.length];
    return world.time;
  };
  const steps = [];
  const clock = { monotonic: read, now: () => Math.floor(read() + world.offset) };
  return { world, steps, timeline: new Timeline(clock, (step) => steps.push(step)) };
}

it("is never ahead of the wall clock, and takes no pause between readings for a step", () => {
  const pauses = fc.array(fc.constantFrom(0, 0.125, 0.75, 3, 50, 2000), { minLength: 1, maxLength: 12 });
  const property = fc.property(pauses, (pauses) => {
    const { world, steps, timeline } = setUp(pauses);
    for (let turn = 0; turn < 20; turn++) {
      timeline.sync();
      expect(timeline.now()).toBeLessThanOrEqual(world.time + world.offset);
    }
    expect(steps).toEqual([]);
  });
  fc.assert(property, { seed: 2030, numRuns: 500 });
});

it.each([3_600_000, -600_000, 100])("reports a step of %i ms once, and follows it", (step) => {
  const { world, steps, timeline } = setUp([0]);
  const before = timeline.now();
  world.offset += step;
  expect(timeline.now()).toBe(before);
  timeline.sync();
  timeline.sync();
  expect([steps, timeline.now()]).toEqual([[step], before + step]);
});
