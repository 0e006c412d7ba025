export { Scheduled, type ScheduledDecorator } from "./scheduled.ts";
