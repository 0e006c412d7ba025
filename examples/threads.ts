// springtick run examples/threads.ts
import { type Run, Scheduled } from "springtick";

export class Jobs {
  #beats = 0;

  // This never returns. At each slot it times out, and a second later its thread is ended and replaced.
  @Scheduled({ fixedRate: "3s", executor: "threads", timeout: "500ms" })
  spin(run: Run): never {
    run.log("spinning");
    while (true) {}
  }

  // Meanwhile the event loop is free.
  @Scheduled({ fixedRate: "100ms" })
  beat(run: Run): void {
    if (++this.#beats % 10 === 0) run.log(`${this.#beats} beats`);
  }
}
