import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { TaskNotFoundError } from "../index.ts";
import { CopyingStore } from "../stores/fixtures/copying-store.ts";
import { ManualClock } from "../testing/index.ts";
import { at, DAY, rig, T0, watched } from "./fixtures/rig.ts";

const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const period = fc.constantFrom(1000, 2000, 3000, 5000, 10_000);
const span = fc.constantFrom(0, 1, 300, 999, 1000, 2500, 5000, 7000, 12_000);
const timing = fc.record({ kind: fc.constantFrom("cron", "fixedRate", "fixedDelay", "at", "trigger"), period });

const index = fc.nat(2);

/** What one call of a handler does. It may give an order, to its own task or another, as it starts or ends. */
const anyCall = fc.record({
  takes: span,
  fails: fc.boolean(),
  deaf: fc.boolean(),
  order: optional(
    fc.record({
      do: fc.constantFrom("pause", "resume", "resume", "refresh", "cancel"),
      index,
      interrupt: fc.boolean(),
      when: fc.constantFrom("start", "end"),
    }),
  ),
});

const anyTask = fc.record({
  timing,
  options: fc.record({
    overlap: fc.constantFrom("skip", "queue", "allow", "replace"),
    misfire: fc.constantFrom("once", "skip", "all"),
    retry: optional(fc.record({ count: fc.integer({ min: 1, max: 2 }), delay: fc.constantFrom(0, 700, 2000) })),
    timeout: optional(fc.constantFrom(500, 2000)),
    jitter: optional(fc.constantFrom(400, 8000)),
    maxRuns: optional(fc.integer({ min: 1, max: 12 })),
    recover: fc.boolean(),
  }),
  calls: fc.array(anyCall, { minLength: 1, maxLength: 4 }),
});

const anyAction = fc.oneof(
  { weight: 5, arbitrary: fc.record({ do: fc.constant("advance"), time: span }) },
  { weight: 4, arbitrary: fc.record({ do: fc.constantFrom("pause", "resume", "runNow"), index, wait: fc.boolean() }) },
  fc.record({ do: fc.constant("step"), time: fc.constantFrom(-7000, -1500, 1500, 20_000) }),
  fc.record({ do: fc.constant("restart"), timeout: span, time: span }),
  fc.record({ do: fc.constant("reschedule"), index, timing }),
  fc.record({ do: fc.constantFrom("cancel", "refresh"), index, interrupt: fc.boolean() }),
);

const anyWorld = fc.record({
  delays: fc.array(fc.constantFrom(0, 1, 5, 20, 60), { minLength: 1, maxLength: 7 }),
  poolSize: fc.constantFrom(1000, 1, 2),
  tasks: fc.array(anyTask, { minLength: 1, maxLength: 3 }),
  actions: fc.array(anyAction, { maxLength: 25, size: "max" }),
});

/** The first multiple of `period` after `time`. Schedules with foreseeable slots all keep to such a grid. */
const gridAfter = (time, period) => (Math.floor(time / period) + 1) * period;

function scheduleFor({ kind, period }, now) {
  if (kind === "cron") return { cron: `*/${period / 1000} * * * * *` };
  if (kind === "fixedRate") return { fixedRate: period, startAt: at(-DAY) };
  if (kind === "fixedDelay") return { fixedDelay: period };
  if (kind === "at") return { at: now + period };
  return { trigger: (context) => new Date(gridAfter(Math.max(context.lastScheduledExecution, now), period)) };
}

/** Stops serving timers that are set over and over while no time passes. */
class SpinProofClock extends ManualClock {
  spun = false;
  #instant = 0;
  #timers = 0;

  setTimer(delay, wake) {
    this.#timers = this.monotonic() === this.#instant ? this.#timers + 1 : 0;
    this.#instant = this.monotonic();
    this.spun ||= this.#timers > 3000;
    return super.setTimer(this.spun ? Infinity : delay, wake);
  }
}

/** One task, and what is known of it from outside. */
class Subject {
  faults = [];
  attempts = [];
  results = [];
  going = new Set();
  cancelled = false;

  constructor({ scheduler, clock, give }, name, { timing, options, calls }) {
    Object.assign(this, { clock, give, options, calls });
    this.eras = [{ ...timing, from: clock.now() }];
    const schedule = { name, ...options, ...scheduleFor(timing, clock.now()) };
    this.task = scheduler.schedule((run) => this.#handle(run), schedule);
    scheduler.on("started", (record) => record.task === name && this.#started(record));
    scheduler.on("abandoned", (record) => this.going.delete(`${record.id}/${record.attempt}`));
  }

  #started({ id, attempt, manual, scheduledAt }) {
    const earlier = this.attempts.filter((other) => other.id === id).length;
    if (attempt !== earlier + 1) this.faults.push(`attempt ${attempt} came after ${earlier}`);
    if (attempt === 1 && !manual && this.clock.now() < scheduledAt) this.faults.push("a run started before its slot");
    if (this.cancelled) this.faults.push("an attempt started after cancel()");
    if (this.paused && !manual) this.faults.push("an attempt started in a pause");
    if (this.going.size > 0 && this.options.overlap !== "allow") this.faults.push("runs overlapped");
    this.going.add(`${id}/${attempt}`);
    this.attempts.push({ id, attempt, manual });
  }

  #handle(run) {
    if (run.fencingToken <= this.token) this.faults.push("a token did not rise");
    this.token = run.fencingToken;
    const { takes, fails, deaf, order } = this.calls[(this.attempts.length - 1) % this.calls.length];
    if (order?.when === "start") this.give(order);
    const finish = (aborted) => {
      if (order?.when === "end") this.give(order);
      this.going.delete(`${run.id}/${run.attempt}`);
      if (fails || aborted) throw new Error("planned");
    };
    return takes === 0 ? finish() : this.clock.sleep(takes, deaf ? {} : { signal: run.signal }).then(finish, finish);
  }

  async obey(action) {
    const { task, clock } = this;
    if (action.do === "cancel") {
      this.end ??= clock.now();
      this.cancelled = true;
      await task.cancel({ interrupt: action.interrupt });
    } else if (this.cancelled) await expect(task.pause()).rejects.toThrow(TaskNotFoundError);
    else if (action.do === "runNow") this.results.push(watched((await task.runNow()).result()));
    else if (action.do === "reschedule") {
      this.eras.push({ ...action.timing, from: clock.now() });
      await task.reschedule(scheduleFor(action.timing, clock.now()));
    } else {
      if (action.do !== "refresh") this.paused = action.do === "pause";
      await task[action.do]();
    }
  }

  /** The slots from its start to its end, if they can be known. */
  slots(steps) {
    const { eras } = this;
    const kinds = steps.length === 0 ? ["cron", "fixedRate"] : ["cron"];
    if (!eras.every(({ kind }) => kinds.includes(kind)) && (eras.length > 1 || eras[0].kind !== "trigger")) return;
    if (eras.length > 1 && (steps.some((step) => step < 0) || this.options.maxRuns)) return;
    return eras.flatMap(({ from, period }, era) => {
      const slots = [];
      const until = eras[era + 1]?.from ?? this.end + 1 - steps.reduce((back, step) => back + Math.min(step, 0), 0);
      for (let slot = gridAfter(from, period); slot < until; slot += period) slots.push(slot - T0);
      return slots;
    });
  }

  /** `unhindered` is a world with no downtime, no step of the clock, and room in the pool. */
  async check(steps, unhindered) {
    const { options, attempts } = this;
    const records = (await this.task.runs({ limit: 10_000 })).reverse();
    const key = ({ id, attempt }) => `${id}/${attempt}`;
    expect(this.faults).toEqual([]);
    expect(this.results.filter((result) => !result.settled)).toEqual([]);
    const made = records.filter((record) => record.startedAt !== null);
    expect(made.map(key).sort()).toEqual(attempts.map(key).sort());
    expect(made.filter((record) => record.status === "running")).toEqual([]);
    for (const { id } of made) {
      const failures = made.filter((other) => other.id === id && ["failed", "timedOut"].includes(other.status));
      expect(failures.length).toBeLessThanOrEqual(1 + (options.retry?.count ?? 0));
    }
    const runs = attempts.filter(({ attempt, manual }) => attempt === 1 && !manual);
    expect(runs.length).toBeLessThanOrEqual(options.maxRuns ?? Infinity);

    const reasons = records.map((record) => record.reason);
    if (options.overlap !== "skip") expect(reasons).not.toContain("overlap");
    if (unhindered && options.overlap === "allow") expect(reasons).not.toContain("misfire");
    if (unhindered && options.overlap === "skip" && this.eras.every(({ kind }) => kind === "cron")) {
      expect(reasons).not.toContain("misfire");
    }

    const slots = this.slots(steps);
    if (slots === undefined) return;
    const scheduled = new Map(records.filter((record) => !record.manual).map((record) => [record.id, record]));
    const covered = [...scheduled.values()]
      .flatMap(({ scheduledAt, count }) => {
        const first = slots.indexOf(scheduledAt - T0);
        return Array.from({ length: count }, (_, later) => (first < 0 ? scheduledAt - T0 : slots[first + later]));
      })
      .sort((a, b) => a - b);
    // A trigger's slots exist only once it has been asked, and `maxRuns` ends a schedule early.
    const asked = this.eras[0].kind === "trigger";
    const first = asked ? Math.max(slots.indexOf(covered[0]), 0) : 0;
    const owed = asked || runs.length === options.maxRuns ? 0 : slots.filter((slot) => slot + T0 < this.end).length;
    expect(covered).toEqual(slots.slice(first, first + Math.max(covered.length, owed)));
  }
}

async function play(makeStore, { delays, poolSize, tasks, actions }) {
  const clock = new SpinProofClock(T0 + 1, { patience: 0 });
  const { scheduler, logs } = rig({ clock, poolSize, store: makeStore(delays), errorHandler() {} });
  const steps = [];
  const unawaited = [];
  let handlersGiveOrders = true;
  const give = (order) => handlersGiveOrders && unawaited.push(subjects[order.index % subjects.length].obey(order));
  const subjects = tasks.map((task, index) => new Subject({ scheduler, clock, give }, `task${index}`, task));
  // A slot on the very instant of a change belongs to neither side of it.
  const leaveGrid = () => clock.now() % 1000 === 0 && clock.advance(1);

  await scheduler.start();
  for (const action of actions) {
    if (action.do === "advance") await clock.advance(action.time);
    else if (action.do === "step") {
      await Promise.all(unawaited);
      steps.push(action.time);
      clock.step(action.time);
      // Reading makes the scheduler notice the step, and runs nothing.
      await scheduler.tasks({ prefix: "none" });
    } else if (action.do === "restart") {
      const stopped = watched(scheduler.stop({ timeout: action.timeout }));
      for (let turn = 0; turn < 100 && !stopped.settled; turn++) await clock.advance(500);
      expect(stopped).toEqual({ settled: true, value: undefined });
      await clock.advance(action.time);
      await scheduler.start();
    } else {
      if (action.wait === undefined) await leaveGrid();
      const obeyed = subjects[action.index % subjects.length].obey(action);
      if (action.wait === false) unawaited.push(obeyed);
      else await obeyed;
    }
  }
  handlersGiveOrders = false;
  await Promise.all(unawaited);

  // Whatever has happened, an endless schedule goes on.
  for (const subject of subjects) await subject.obey({ do: "resume" });
  const before = subjects.map((subject) => subject.attempts.length);
  await clock.advance(30_000 + 7000 * steps.length);
  await leaveGrid();
  for (const [index, subject] of subjects.entries()) {
    const endless = !subject.cancelled && !subject.options.maxRuns && subject.eras.at(-1).kind !== "at";
    if (endless && poolSize === 1000) expect(subject.attempts.length).toBeGreaterThan(before[index]);
  }

  for (const subject of subjects) await subject.obey({ do: "cancel", interrupt: false });
  await clock.advance(15_000);
  expect(clock.spun).toBe(false);
  expect(logs.filter((line) => line.startsWith("error"))).toEqual([]);
  expect(await scheduler.tasks()).toEqual([]);
  const unhindered = poolSize === 1000 && actions.every((action) => !["step", "restart"].includes(action.do));
  for (const subject of subjects) await subject.check(steps, unhindered);
}

describe.each([
  ["the memory store", () => undefined],
  ["a store that copies", (delays) => new CopyingStore(delays)],
])("on %s", (_, makeStore) => {
  it("accounts for every slot, and keeps its promises, whatever tasks, clock and operator do", async () => {
    // Jitter is a hash of a task's random uid.
    const random = vi.spyOn(Math, "random").mockReturnValue(0.5);
    onTestFinished(() => random.mockRestore());
    const { MODEL_SEED = 2030, MODEL_RUNS = 400 } = process.env;
    await fc.assert(
      fc.asyncProperty(anyWorld, (world) => play(makeStore, world)),
      { seed: Number(MODEL_SEED), numRuns: Number(MODEL_RUNS) },
    );
  });
});
