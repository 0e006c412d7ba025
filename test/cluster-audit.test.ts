import { describe, expect, test } from "vitest";
import { audit } from "../chaos/audit.js";

const record = (slot, status, fields = {}) => ({
  task: "job",
  scheduledAt: new Date(slot),
  status,
  id: `run-${slot}`,
  attempt: 1,
  node: "a",
  count: 1,
  willRetry: false,
  ...fields,
});

const line = (slot, event, fields = {}) => ({
  task: "job",
  slot,
  event,
  id: `run-${slot}`,
  attempt: 1,
  token: slot,
  node: "a",
  ...fields,
});

/** Five slots: one run, one taken over, two skipped together, and one run. */
function sound() {
  const second = { attempt: 2, node: "b", token: 21 };
  return {
    task: { name: "job", options: {}, slots: [10, 20, 30, 40, 50], maySkip: true },
    history: [
      record(10, "succeeded"),
      record(20, "lost", { willRetry: true }),
      record(20, "succeeded", second),
      record(30, "skipped", { attempt: 0, count: 2 }),
      record(50, "succeeded"),
    ],
    lines: [
      line(10, "start"),
      line(10, "end"),
      line(20, "start"),
      line(20, "start", second),
      line(20, "end", second),
      line(50, "start"),
      line(50, "end"),
    ],
  };
}

function countsAfter(change) {
  const accounts = sound();
  change(accounts);
  return audit([accounts.task], accounts.history, accounts.lines).counts;
}

describe("the chaos run's audit", () => {
  test("accounts for slots that were run, taken over and skipped", () => {
    expect(countsAfter(() => {})).toEqual({
      due: 5,
      run: 3,
      skipped: 2,
      givenUp: 0,
      takenOver: 1,
      doubled: 0,
      missing: 0,
    });
  });

  test.for([
    ["a second run that history does not show", ({ lines }) => lines.push(line(10, "start", { id: "other" }))],
    ["one attempt on two nodes", ({ lines }) => lines.push(line(10, "start", { node: "b" }))],
    ["an attempt after a success", ({ lines }) => lines.push(line(10, "start", { attempt: 2, token: 11 }))],
    ["a late result that was accepted", ({ history }) => Object.assign(history[1], { status: "succeeded" })],
    ["a skipped slot that ran", ({ lines }) => lines.push(line(40, "start"))],
    ["a run when no slot was due", ({ lines }) => lines.push(line(15, "start"))],
    ["a token that did not rise", ({ lines }) => Object.assign(lines[3], { token: 20 })],
    ["a takeover under recover: false", ({ task }) => Object.assign(task.options, { recover: false })],
  ])("counts as doubled %s", ([, change]) => {
    expect(countsAfter(change)).toMatchObject({ doubled: 1, missing: 0 });
  });

  test.for([
    ["a slot that nobody knows of", ({ task }) => task.slots.push(60)],
    ["a run that history does not show", ({ history }) => history.pop()],
    ["a success that no handler witnessed", ({ lines }) => lines.pop()],
    ["a run that never ended", ({ history }) => Object.assign(history[0], { status: "running" })],
    ["a run that was given up after one loss", ({ history }) => Object.assign(history[0], { status: "lost" })],
    ["a skipped slot that was not counted", ({ history }) => Object.assign(history[3], { count: 1 })],
  ])("counts as missing %s", ([, change]) => {
    expect(countsAfter(change)).toMatchObject({ doubled: 0, missing: 1 });
  });

  test("counts as missing the skipped slots of a task that may skip none", () => {
    expect(countsAfter(({ task }) => Object.assign(task, { maySkip: false }))).toMatchObject({ missing: 2 });
  });
});
