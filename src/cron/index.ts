export { CronExpression } from "./expression.ts";
export type { CronDialect, CronField } from "./fields.ts";
export type { CronOptions } from "./options.ts";
export { CronSyntaxError } from "./syntax-error.ts";
