import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, vi } from "vitest";
import { cli } from "./project.ts";

/** Starts the installed command-line program. It is killed when the test ends. */
export function springtick(cwd, args, env = {}) {
  return program(cwd, [cli, ...args], env);
}

/** Starts Node, with no store from the environment of whoever runs the tests. `lastSignal` ends it with the test. */
export function program(cwd, args, env = {}, lastSignal = "SIGKILL") {
  const environment = { ...process.env, TZ: "UTC", SPRINGTICK_STORE: undefined, ...env };
  const child = spawn(process.execPath, args, { cwd, env: environment });
  onTestFinished(() => void child.kill(lastSignal));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  return {
    child,
    ended,
    output,
    /** Waits until either stream has shown this text or pattern. */
    sees: (text) =>
      vi.waitFor(() => expect(output.stdout + output.stderr).toMatch(text), { timeout: 40_000, interval: 10 }),
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return ended;
    },
  };
}

export function jsonLines(text) {
  return text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}
