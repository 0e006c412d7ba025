#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { addMigrateCommand } from "./commands/migrate.ts";
import { addNextCommand } from "./commands/next.ts";
import { addRunCommand } from "./commands/run.ts";
import { exit, printError, surviveClosedOutput } from "./output.ts";

const { version } = createRequire(import.meta.url)("springtick/package.json");

const program = new Command("springtick")
  .description("Run scheduled tasks, and explain cron expressions.")
  .version(version)
  .configureOutput({ outputError: printError })
  .showHelpAfterError("Add --help to see how it is used.");
addRunCommand(program);
addNextCommand(program);
addMigrateCommand(program);

surviveClosedOutput();
try {
  await program.parseAsync();
} catch (error) {
  const { explain } = await import("./explain.ts");
  printError(`error: ${explain(error)}\n`);
  await exit(1);
}
