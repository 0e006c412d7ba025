import { expect, it } from "vitest";
import { ManualClock } from "../testing/index.ts";
import { Alarm, Alarms } from "./alarms.ts";

function setUp() {
  const clock = new ManualClock(0);
  const alarms = new Alarms(clock, () => {});
  const rung = [];
  const alarm = (name, time, then) => {
    const made = new Alarm(() => rung.push(`${name} ${clock.now()}`) && then?.());
    alarms.set(made, time);
    return made;
  };
  alarms.turnOn(true);
  return { clock, alarms, rung, alarm };
}

it("rings each alarm once, at the time that it was last set to", async () => {
  const { clock, alarms, rung, alarm } = setUp();
  alarm("plain", 20);
  alarms.set(alarm("later", 5), 30);
  alarms.set(alarm("sooner", 40), 10);
  alarms.set(alarm("cleared", 15), Infinity);
  await clock.advance(100);
  expect(rung).toEqual(["sooner 10", "plain 20", "later 30"]);
});

it("keeps its alarms while it is off", async () => {
  const { clock, alarms, rung, alarm } = setUp();
  alarm("first", 10, () => alarms.turnOff());
  alarm("second", 20);
  await clock.advance(100);
  alarms.turnOn(true);
  await clock.advance(0);
  expect(rung).toEqual(["first 10", "second 100"]);
});
