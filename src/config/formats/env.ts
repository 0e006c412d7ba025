import dotenv from "dotenv";
import { Layer } from "../layer.ts";

/** Reads a .env file, whose names bind as those of the environment do. `process.env` is left alone. */
export function parse(text: string, origin: string): Layer[] {
  const entries = Object.entries(dotenv.parse(text)).map(([name, value]) => ({ name, text: value, origin }));
  return [new Layer(entries, true)];
}
