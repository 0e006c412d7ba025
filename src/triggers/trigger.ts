/** What a trigger knows when it is asked. The `last…` fields are `null` until the task's first scheduled run. */
export interface TriggerContext {
  readonly now: Date;
  /** The latest slot that was run or skipped. */
  readonly lastScheduledExecution: Date | null;
  /** When the latest run started. */
  readonly lastActualExecution: Date | null;
  /** When the latest run ended. */
  readonly lastCompletion: Date | null;
}

/** Gives a task's next slot, or `null` to end its schedule. It may be asked more than once about one slot. */
export type TriggerFunction = (context: TriggerContext) => Date | null | Promise<Date | null>;

/**
 * A schedule of your own.
 *
 * @example
 * const fromTable: Trigger = {
 *   nextExecution: async (context) => new CronTrigger(await readCron()).nextExecution(context),
 * };
 */
export interface Trigger {
  nextExecution(context: TriggerContext): Date | null | Promise<Date | null>;
}
