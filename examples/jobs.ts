import { appendFile, mkdir, mkdtemp, readdir, rename, rm, statfs } from "node:fs/promises";
import { freemem, tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import { type Run, Scheduled } from "springtick";

const KEPT_REPORTS = 3;

const folder = await mkdtemp(join(tmpdir(), "springtick-example-"));
const report = join(folder, "report.csv");
const archive = join(folder, "archive");

const percentUsed = (free: number, total: number) => Math.round(100 * (1 - free / total));

export class Monitor {
  // Every two seconds, counted from one start to the next.
  @Scheduled({ fixedRate: "2s" })
  async memory(run: Run) {
    await this.record(run, "memory", percentUsed(freemem(), totalmem()));
  }

  // Three seconds after the run before has ended, however long a slow disk made it.
  @Scheduled({ fixedDelay: "3s", timeout: "10s" })
  async disk(run: Run) {
    const { bavail, blocks } = await statfs(folder);
    await this.record(run, "disk", percentUsed(bavail, blocks));
  }

  private async record(run: Run, what: string, percent: number) {
    await appendFile(report, `${run.scheduledAt.toISOString()},${what},${percent}\n`);
    run.log(`${what} is ${percent}% full`);
  }
}

export class Reports {
  // At :00, :05, :10 and so on, and at once for a slot that was missed since the last start. To show a retry, the
  // archive folder is not made until an attempt has failed for want of it. Delete it, and that happens again.
  @Scheduled({ cron: "0/5 * * * * ?", initialDelay: "1s", retry: { count: 2, delay: "500ms" } })
  async rotate(run: Run) {
    const archived = join(archive, `${run.scheduledAt.getTime()}.csv`);
    // There may have been no sample yet.
    await appendFile(report, "");
    try {
      await rename(report, archived);
    } catch (error) {
      await mkdir(archive, { recursive: true });
      throw error;
    }
    run.log(`moved the report to ${archived}`);

    const old = (await readdir(archive)).sort().slice(0, -KEPT_REPORTS);
    await Promise.all(old.map((name) => rm(join(archive, name))));
  }
}
