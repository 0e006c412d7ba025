#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { addNextCommand } from "./commands/next.ts";
import { addRunCommand } from "./commands/run.ts";
import { exit, surviveClosedOutput } from "./output.ts";

const { version } = createRequire(import.meta.url)("springtick/package.json");

const program = new Command("springtick")
  .description("Run scheduled tasks, and explain cron expressions.")
  .version(version)
  .showHelpAfterError("Add --help to see how it is used.");
addRunCommand(program);
addNextCommand(program);

surviveClosedOutput();
try {
  await program.parseAsync();
} catch (error) {
  const { explain } = await import("./explain.ts");
  process.stderr.write(`error: ${explain(error)}\n`);
  await exit(1);
}
