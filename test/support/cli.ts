import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, vi } from "vitest";
import { cli } from "./project.ts";

/** Starts the installed command-line program. It is killed when the test ends. */
export function springtick(cwd, args, env = {}) {
  const child = spawn(process.execPath, [cli, ...args], { cwd, env: { ...process.env, TZ: "UTC", ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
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
