import { awaitedByHandler } from "./caller.ts";
import type { Definitions } from "./definitions.ts";
import { Drain } from "./drain.ts";
import type { Engine } from "./engine.ts";
import type { Registrations } from "./registrations.ts";

/** Starts and stops a scheduler. Either may be called at any time, and the latest call wins. */
export class Lifecycle {
  readonly #engine: Engine;
  readonly #definitions: Definitions;
  readonly #registrations: Registrations;
  /** The `start()` that is in force, from its call until the next `stop()`. */
  #start: Promise<void> | undefined;
  #stops = 0;
  #drain: Drain | undefined;
  #running = false;

  constructor(engine: Engine, definitions: Definitions, registrations: Registrations) {
    this.#engine = engine;
    this.#definitions = definitions;
    this.#registrations = registrations;
  }

  get running(): boolean {
    return this.#running;
  }

  start(): Promise<void> {
    const stops = this.#stops;
    const wanted = (): boolean => this.#stops === stops;
    this.#start ??= this.#startUp(wanted).catch((error) => {
      if (wanted()) this.#start = undefined;
      throw error;
    });
    return this.#start;
  }

  stop(timeout: number): Promise<void> {
    this.#stops++;
    this.#start = undefined;
    this.#running = false;
    this.#definitions.stop();
    this.#drain ??= new Drain(this.#engine, () => {
      this.#drain = undefined;
    });
    return this.#drain.join(timeout, this.#engine.runner.calling || awaitedByHandler());
  }

  async #startUp(wanted: () => boolean): Promise<void> {
    const { alarms, asker, dispatcher, settings } = this.#engine;
    await this.#drain?.done;
    if (wanted()) await this.#registrations.configure();
    if (wanted()) await this.#definitions.start();
    if (!wanted()) return;
    this.#running = true;
    alarms.turnOn(!settings.daemon);
    asker.start();
    dispatcher.start();
  }
}
