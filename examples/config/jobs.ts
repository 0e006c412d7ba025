// springtick run examples/config/jobs.ts --config examples/config/jobs.properties
import { ConditionalOnProperty, type Run, Scheduled } from "springtick";

export class Jobs {
  @Scheduled({ cron: "${heartbeat.cron}", zone: "${heartbeat.zone:UTC}" })
  heartbeat(run: Run) {
    run.log(`up for ${Math.round(process.uptime())} s`);
  }

  @ConditionalOnProperty("memory.enabled")
  @Scheduled({ fixedRate: "${memory.rate:10s}" })
  memory(run: Run) {
    run.log(`${Math.round(process.memoryUsage.rss() / 2 ** 20)} MiB in use`);
  }
}
