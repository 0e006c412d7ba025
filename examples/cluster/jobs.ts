import { setTimeout } from "node:timers/promises";
import { type Run, Scheduled } from "springtick";

// Nothing here knows of the cluster: the store sees to it that each slot runs on one node.
export class Billing {
  // With misfire "all", every slot that goes by while the nodes are stopped runs on their return.
  @Scheduled({ cron: "0/2 * * * * ?", misfire: "all", overlap: "queue" })
  meter(run: Run) {
    run.log("read the meter for", run.scheduledAt);
  }

  // Slow enough to kill its node meanwhile. Another node then starts it again, with the same id.
  @Scheduled({ fixedRate: "20s" })
  async invoice(run: Run) {
    run.log(`working on run ${run.id}, attempt ${run.attempt}; to see a takeover: kill -9 ${process.pid}`);
    await setTimeout(Number(process.env.INVOICE_MS ?? 10_000), undefined, { signal: run.signal });
  }
}
