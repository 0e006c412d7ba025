import type { Stats } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { basename, extname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { show } from "../validation/options.ts";
import { loadError } from "./error.ts";
import type { Layer } from "./layer.ts";

const MAX_BYTES = 5 * 1024 * 1024;

type Format = () => Promise<{ parse(text: string, origin: string): Layer[] }>;

const properties: Format = () => import("./formats/properties.ts");
const yaml: Format = () => import("./formats/yaml.ts");
const env: Format = () => import("./formats/env.ts");
const FORMATS: Record<string, Format> = {
  ".properties": properties,
  ".props": properties,
  ".yml": yaml,
  ".yaml": yaml,
  ".json": () => import("./formats/json.ts"),
  ".env": env,
};

/** A configuration file. Its path is fixed when it is made, whatever becomes of the working directory. */
export class ConfigFile {
  /** The file as the user named it. */
  readonly name: string;
  readonly #path: string;

  constructor(source: string | URL) {
    this.name = typeof source === "string" && !source.startsWith("file://") ? source : fileURLToPath(source);
    this.#path = resolve(this.name);
  }

  /** Follows links. Throws a `ConfigError` unless this is a file that may be read. */
  async stat(): Promise<Stats> {
    const stats = await stat(this.#path).catch((error) => this.#unreadable(error));
    if (!stats.isFile()) throw loadError(this.name, stats.isDirectory() ? "it is a folder" : "it is not a plain file");
    if (stats.size > MAX_BYTES) throw loadError(this.name, "it is larger than the limit of 5 MiB");
    return stats;
  }

  async read(): Promise<string> {
    await this.stat();
    return new TextDecoder().decode(await readFile(this.#path).catch((error) => this.#unreadable(error)));
  }

  /** One layer for each document in `text`, which is what `read` gave. */
  async parse(text: string): Promise<Layer[]> {
    const name = basename(this.name).toLowerCase();
    const format = FORMATS[extname(name)] ?? (/^\.env(\.|$)/.test(name) ? env : undefined);
    if (!format) throw loadError(this.name, `its name must end in one of ${Object.keys(FORMATS).join(", ")}`);
    if (text.includes("\0")) throw loadError(this.name, "it is UTF-16 or binary; save it as UTF-8");
    return (await format()).parse(text.replace(/\r\n?/g, "\n"), this.name);
  }

  #unreadable({ code }: NodeJS.ErrnoException): never {
    if (code === "EACCES" || code === "EPERM") throw loadError(this.name, "permission to read it is denied");
    if (code !== "ENOENT" && code !== "ENOTDIR") throw loadError(this.name, `it cannot be read (${code})`);
    throw loadError(this.name, `there is no such file${this.#path === this.name ? "" : ` at ${show(this.#path)}`}`);
  }
}
