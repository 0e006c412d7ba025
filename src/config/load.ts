import type { Rule } from "../validation/options.ts";
import { satisfying } from "../validation/rules.ts";
import { ENVIRONMENT, OBJECT } from "./error.ts";
import { ConfigFile } from "./file.ts";
import { flatten } from "./flatten.ts";
import { Layer } from "./layer.ts";
import { activeLayers } from "./profiles.ts";
import { Properties } from "./properties.ts";

/** A .properties, YAML, JSON or .env file, or an object whose keys are nested or dotted. */
export type PropertySource = string | URL | object;

/** One source, or a list in which later ones win. */
export type PropertySources = PropertySource | readonly PropertySource[];

/** The rule for the `properties` option. */
export const propertySources: Rule<PropertySources> = satisfying(
  "a file's path, a file: URL or an object of properties, or a list of these",
  (value) => [value].flat().every(isSource),
);

function isSource(value: unknown): boolean {
  if (typeof value === "string") return value.trim() !== "";
  if (value instanceof URL) return value.protocol === "file:";
  // This leaves out a promise that was not awaited and a file's bytes, which would pass for objects with no useful key.
  return value instanceof Map || Object.prototype.toString.call(value) === "[object Object]";
}

/** Reads the sources and the environment, which wins over them all. Rejects with a `ConfigError`. */
export async function loadProperties(sources: PropertySources): Promise<Properties> {
  return combine(openSources(sources), (file) => file.read());
}

/** The environment as it is now. */
export function environmentProperties(): Properties {
  return new Properties([environment()]);
}

/** A file, or what an object held when it was opened. */
export type OpenSource = ConfigFile | Layer;

export function openSources(sources: PropertySources): OpenSource[] {
  const list: readonly PropertySource[] = Array.isArray(sources) ? sources : [sources];
  return list.flatMap<OpenSource>((source) =>
    typeof source === "string" || source instanceof URL ? new ConfigFile(source) : flatten([source], OBJECT),
  );
}

export async function combine(
  sources: readonly OpenSource[],
  textOf: (file: ConfigFile) => string | Promise<string>,
): Promise<Properties> {
  const variables = environment();
  const layers: Layer[][] = [];
  for (const source of sources) {
    layers.push(source instanceof Layer ? [source] : await source.parse(await textOf(source)));
  }
  return new Properties(activeLayers([...layers.flat(), variables]));
}

function environment(): Layer {
  const entries = Object.entries(process.env).map(([name, text = ""]) => ({ name, text, origin: ENVIRONMENT }));
  return new Layer(entries, true);
}
