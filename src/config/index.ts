export { matchesCondition, type PropertyCondition } from "./condition.ts";
export { environmentProperties } from "./environment.ts";
export { ConfigError } from "./error.ts";
export { loadProperties } from "./load.ts";
export { hasPlaceholder } from "./placeholders.ts";
export type { Properties } from "./properties.ts";
export { type PropertySource, type PropertySources, propertySources } from "./sources.ts";
export { type SpringTaskSettings, springTaskSettings } from "./spring-task.ts";
export { type PropertiesListener, type PropertiesWatch, watchProperties } from "./watch.ts";
