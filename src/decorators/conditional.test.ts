import { expect, test } from "vitest";
import { ConditionalOnProperty, OptionError, Scheduled } from "../index.ts";
import { withFile } from "../scheduler/fixtures/config-file.ts";
import { at, EVERY_SECOND, rig } from "../scheduler/fixtures/rig.ts";

async function switchedOn(properties, ...targets) {
  const { scheduler } = rig({ properties });
  for (const target of targets) scheduler.register(target);
  await scheduler.start();
  return (await scheduler.tasks()).filter(({ state }) => state !== "disabled").map(({ name }) => name);
}

@ConditionalOnProperty("jobs.enabled", { matchIfMissing: true })
class Jobs {
  @Scheduled(EVERY_SECOND)
  static shared() {}

  @Scheduled(EVERY_SECOND)
  plain() {}

  @ConditionalOnProperty("jobs.mode", { havingValue: "live" })
  @Scheduled(EVERY_SECOND)
  above() {}

  @Scheduled(EVERY_SECOND)
  @ConditionalOnProperty(["a", "b"])
  @ConditionalOnProperty("c")
  below() {}
}

test.each([
  [{}, ["Jobs.plain", "Jobs.shared"]],
  [{ "jobs.mode": "LIVE", a: 1, b: 1 }, ["Jobs.above", "Jobs.plain", "Jobs.shared"]],
  [{ "jobs.mode": "test", a: 1, b: 1, c: true }, ["Jobs.below", "Jobs.plain", "Jobs.shared"]],
  [{ "jobs.enabled": false, "jobs.mode": "live" }, []],
])("with %j, the tasks that meet all conditions of their class and method are on", async (properties, expected) => {
  expect(await switchedOn(properties, new Jobs(), Jobs)).toEqual(expected);
});

test("an heir keeps the conditions that it inherits", async () => {
  class Heir extends Jobs {}
  expect(await switchedOn({}, new Heir())).toEqual(["Heir.plain"]);
  expect(await switchedOn({ "jobs.enabled": false }, new Heir())).toEqual([]);
});

test("the keys of a task need to be set only when it is on", async () => {
  class Mail {
    @ConditionalOnProperty("mail.enabled")
    @Scheduled({ fixedRate: "${mail.rate}" })
    send() {}
  }
  expect(await switchedOn({}, new Mail())).toEqual([]);
  await expect(switchedOn({ "mail.enabled": true }, new Mail())).rejects.toThrow('"mail.rate" is not set');
  await expect(switchedOn({ "mail.enabled": "${x}" }, new Mail())).rejects.toThrow('Task "Mail.send", @Conditional');
});

test("edits switch a class on and off, with the tasks of its configureTasks, which is called once", async () => {
  const { edit, job, logs, run, scheduler } = withFile(rig, "on=false");
  const [declared, once, added] = [job(), job(), job()];
  let calls = 0;
  @ConditionalOnProperty("on")
  class Switched {
    @Scheduled(EVERY_SECOND)
    tick(each) {
      declared(each);
    }
    @Scheduled({ at: at(3000) })
    once(each) {
      once(each);
    }
    configureTasks(registrar) {
      calls++;
      registrar.addTriggerTask(added, ({ now }) => new Date(now.getTime() + 1000));
    }
  }
  scheduler.register(new Switched());
  await run(2000);
  expect(calls).toBe(0);
  for (const on of [true, false, true]) {
    await edit(`on=${on}`);
    await run(2000);
  }
  expect([declared.starts, added.starts]).toEqual([0, 1].map(() => [3000, 4000, 7000, 8000]));
  expect([once.starts, calls, logs]).toEqual([[3000], 1, []]);
});

test.each([
  [[""], "name must be a property's key"],
  [["${a}"], "name must be a property's key"],
  [[{ name: "a" }], "name must be a property's key"],
  [["a", "true"], "takes a key and options"],
  [["a", { havingvalue: 1 }], 'Did you mean "havingValue"?'],
  [[class {}], "takes a key and options"],
])("the arguments %j are refused", (args, message) => {
  expect(() => ConditionalOnProperty(...args)).toThrow(OptionError);
  expect(() => ConditionalOnProperty(...args)).toThrow(message);
});
