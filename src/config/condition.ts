import type { Properties } from "./properties.ts";

/** What `@ConditionalOnProperty` asks of the configuration. */
export interface PropertyCondition {
  /** The key, or several that must all match. */
  readonly name: string | readonly string[];
  /** The value to have, in any case. Without it, every value but `false` matches. */
  readonly havingValue?: string | number | boolean | undefined;
  /** Whether a key that is not set matches. By default it does not. */
  readonly matchIfMissing?: boolean | undefined;
}

/** Whether the condition holds, by the rules of Spring Boot. */
export function matchesCondition(properties: Properties, condition: PropertyCondition): boolean {
  const wanted = String(condition.havingValue ?? "").toLowerCase();
  return [condition.name].flat().every((name) => {
    const value = properties.get(name);
    if (value === undefined) return condition.matchIfMissing ?? false;
    // To Spring, `enabled: off` in YAML is false. A task that is off there must not run here.
    const readings = [value.toLowerCase(), properties.entry(name)?.truth?.toString()];
    return wanted === "" ? !readings.includes("false") : readings.includes(wanted);
  });
}
