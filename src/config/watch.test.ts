import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { write } from "./fixtures/files.ts";
import { watchProperties } from "./index.ts";

/** Lists each rate that is delivered and each error's message. */
async function follow(path, afterChange = () => {}) {
  const events = [];
  const watch = await watchProperties([{ rate: "none" }, path], {
    onChange(properties) {
      events.push(properties.get("rate"));
      afterChange();
    },
    onError: (error) => events.push(error.message),
  });
  onTestFinished(() => watch.close());
  const sees = (...expected) => vi.waitFor(() => expect(events).toEqual(expected), { timeout: 20_000 });
  return { watch, sees };
}

function saveByRename(path, content) {
  writeFileSync(`${path}.new`, content);
  renameSync(`${path}.new`, path);
}

test("an edit of the same size and time, a save by rename and a removed key are each delivered once", async () => {
  const path = write("a.properties", "rate=1s");
  utimesSync(path, 1, 1);
  const { watch, sees } = await follow(path);
  expect(watch.properties.get("rate")).toBe("1s");
  writeFileSync(path, "rate=2s");
  utimesSync(path, 1, 1);
  await sees("2s");
  saveByRename(path, "\uFEFFrate = 3s \r\n");
  await sees("2s", "3s");
  writeFileSync(path, "# off");
  await sees("2s", "3s", "none");
  expect(watch.properties.get("rate")).toBe("none");
});

test("a Kubernetes volume is followed through each swap of its link", async () => {
  const folder = dirname(write("unused", ""));
  const publish = (rate) => {
    mkdirSync(join(folder, rate));
    writeFileSync(join(folder, rate, "a.yml"), `rate: ${rate}`);
    symlinkSync(rate, join(folder, "..data_tmp"));
    renameSync(join(folder, "..data_tmp"), join(folder, "..data"));
  };
  publish("1s");
  symlinkSync("..data/a.yml", join(folder, "a.yml"));
  const { sees } = await follow(join(folder, "a.yml"));
  publish("2s");
  await sees("2s");
  publish("3s");
  await sees("2s", "3s");
});

test.each([
  ["broken", (path) => writeFileSync(path, "rate: 2s\nother: [\n"), /line 3/],
  ["emptied", (path) => writeFileSync(path, ""), /become empty/],
  ["deleted", (path) => rmSync(path), /no such file/],
])("a file that is %s is reported once, and the last good values stay until it is mended", async (_, harm, message) => {
  const path = write("a.yml", "rate: 1s");
  const { watch, sees } = await follow(path);
  harm(path);
  await sees(expect.stringMatching(message));
  await sleep(600);
  expect(watch.properties.get("rate")).toBe("1s");
  writeFileSync(path, "rate: 3s");
  await sees(expect.stringMatching(message), "3s");
});

test("a save that pauses half way is delivered whole", async () => {
  const path = write("a.properties", "other=1\nrate=1s");
  const { sees } = await follow(path);
  writeFileSync(path, "other=1\n");
  await sleep(320);
  writeFileSync(path, "rate=2s", { flag: "a" });
  await sees("2s");
});

test("what onChange throws goes to onError, and the watch goes on", async () => {
  const path = write("a.env", "RATE=1s");
  const { sees } = await follow(path, () => {
    throw new Error("refused");
  });
  saveByRename(path, "RATE=2s");
  await sees("2s", "refused");
  saveByRename(path, "RATE=3s");
  await sees("2s", "refused", "3s", "refused");
});

test("a file saved unchanged, or edited after close, is not delivered", async () => {
  const path = write("a.env", "RATE=1s");
  const { watch, sees } = await follow(path);
  saveByRename(path, "RATE=1s");
  await sleep(400);
  watch.close();
  saveByRename(path, "RATE=2s");
  await sleep(400);
  await sees();
});

test("an open watch lets the process end", () => {
  const script = `
    import { watchProperties } from ${JSON.stringify(new URL("index.ts", import.meta.url))};
    const watch = await watchProperties(process.argv[1], { onChange() {}, onError() {} });
    console.log(watch.properties.get("rate"));`;
  const args = ["--import", "tsx", "--input-type=module", "--eval", script, write("a.yml", "rate: 1s")];
  expect(execFileSync(process.execPath, args, { encoding: "utf8", timeout: 30_000 })).toBe("1s\n");
});
