import type { Command } from "commander";
import { exit } from "../output.ts";
import { stopRequests } from "../signals.ts";
import { addStoreFlags, type StoreFlags } from "../store-flags.ts";

interface RunFlags extends StoreFlags {
  readonly config?: string[];
  readonly node?: string;
  readonly lease?: string;
  readonly json?: boolean;
}

export function addRunCommand(program: Command): void {
  addStoreFlags(program.command("run"))
    .description("run the tasks in TypeScript or JavaScript files until stopped")
    .argument("<paths...>", "files, folders or globs (quote a glob)")
    .option(
      "-c, --config <file>",
      "a .properties, YAML, JSON or .env file, reloaded when it changes (repeatable; later ones win)",
      (file, files: string[] = []) => [...files, file],
    )
    .option("--node <id>", "this node's name in the history (default: host:pid)")
    .option("--lease <duration>", "how long after this node dies its runs are taken over (default: 10s)")
    .option("--json", "print JSON lines, and send all other output to standard error")
    .addHelpText(
      "after",
      `
Exported classes and instances with @Scheduled methods are registered, and a
default-exported function is called with the scheduler.

Schedules and history last in the store. Processes that share one run each slot
once between them.

Ctrl-C or SIGTERM waits up to 30 s for the runs in progress; a second aborts them.

Examples:
  springtick run jobs.ts
  springtick run jobs.ts --config application.yml --config .env
  springtick run jobs.ts --store "$DATABASE_URL" --namespace billing
  springtick run src/jobs "plugins/*/tasks.ts" --json`,
    )
    .action(async (paths: string[], flags: RunFlags) => {
      const stop = stopRequests();
      const { serve } = await import("../serve.ts");
      const { chooseStore } = await import("../choose-store.ts");
      const chosen = await chooseStore(flags);
      const report = flags.json
        ? (await import("../reports/json.ts")).jsonReport()
        : (await import("../reports/text.ts")).textReport(chosen?.place);
      const options = { store: chosen?.store, properties: flags.config, node: { id: flags.node }, lease: flags.lease };
      await serve(paths, options, report, stop);
      await exit();
    });
}
