import type { Command } from "commander";
import { exit } from "../output.ts";
import { stopRequests } from "../signals.ts";

export function addRunCommand(program: Command): void {
  program
    .command("run")
    .description("run the tasks in TypeScript or JavaScript files until stopped")
    .argument("<paths...>", "files, folders or globs (quote a glob)")
    .option(
      "-c, --config <file>",
      "a .properties, YAML, JSON or .env file, reloaded when it changes (repeatable; later ones win)",
      (file, files: string[] = []) => [...files, file],
    )
    .option("--json", "print JSON lines, and send all other output to standard error")
    .addHelpText(
      "after",
      `
Exported classes and instances with @Scheduled methods are registered, and a
default-exported function is called with the scheduler.

Ctrl-C or SIGTERM waits up to 30 s for the runs in progress; a second aborts them.

Examples:
  springtick run jobs.ts
  springtick run jobs.ts --config application.yml --config .env
  springtick run src/jobs "plugins/*/tasks.ts" --json`,
    )
    .action(async (paths: string[], flags: { config?: string[]; json?: boolean }) => {
      const stop = stopRequests();
      const { serve } = await import("../serve.ts");
      const report = flags.json
        ? (await import("../reports/json.ts")).jsonReport()
        : (await import("../reports/text.ts")).textReport();
      await serve(paths, flags.config, report, stop);
      await exit();
    });
}
