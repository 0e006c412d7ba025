import { ENVIRONMENT } from "./error.ts";
import { Layer } from "./layer.ts";
import { Properties } from "./properties.ts";

export function environment(): Layer {
  const entries = Object.entries(process.env).map(([name, text = ""]) => ({ name, text, origin: ENVIRONMENT }));
  return new Layer(entries, true);
}

/** The environment as it is now, over the files and objects of `loaded`. */
export function environmentProperties(loaded?: Properties): Properties {
  return loaded?.withTopLayer(environment()) ?? new Properties([environment()]);
}
