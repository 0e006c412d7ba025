// The entry point of a pool thread.
import { workerData } from "node:worker_threads";
import { ThreadRunner } from "./thread-runner.ts";

new ThreadRunner(workerData).listen();
