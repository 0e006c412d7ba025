import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

/** Numbers from 0 up to 1, the same for the same seed. */
function seeded(seed) {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

/** Each fault is given a healthy node and a severity from 0 to 1, and resolves when it is over. */
function faultsOf({ fleet, server, lease }) {
  const restart = (mode) => async (_node, severity) => {
    await server.stop(mode);
    await sleep(severity * 2 * lease);
    await server.start();
  };
  const ofNodes = [
    { name: "kill", weight: 4, inflict: (node) => fleet.kill(node) },
    { name: "kill all", weight: 1, inflict: () => Promise.all(fleet.healthy.map((node) => fleet.kill(node))) },
    { name: "stop", weight: 3, inflict: (node, severity) => fleet.stop(node, Math.round(severity * 3000)) },
    {
      name: "freeze",
      weight: 4,
      async inflict(node, severity) {
        const thaw = fleet.freeze(node);
        await sleep(severity * 3 * lease);
        thaw();
      },
    },
  ];
  // These are awaited, since a server cannot be restarted while it is down. Freezes and stops still overlap them.
  const ofServer = [
    { name: "database restart", weight: 1, awaited: true, inflict: restart("fast") },
    { name: "database crash", weight: 1, awaited: true, inflict: restart("immediate") },
  ];
  return server === undefined ? ofNodes : [...ofNodes, ...ofServer];
}

/** Inflicts faults until the time `until`, and gives the count of each. The seed fixes their order, not their timing. */
export async function inflictFaults({ seed, until, note, ...targets }) {
  const random = seeded(seed);
  const faults = faultsOf(targets);
  const counts = Object.fromEntries(faults.map(({ name }) => [name, 0]));
  const inflicted = [];
  // Dealt like cards, so that even a short run meets every kind.
  const deck = [];

  while (Date.now() < until) {
    await sleep(random() * 2 * targets.lease);
    while (targets.fleet.healthy.length === 0 && Date.now() < until) await sleep(50);
    if (Date.now() >= until) break;
    if (deck.length === 0) deck.push(...faults.flatMap((fault) => Array(fault.weight).fill(fault)));
    const [fault] = deck.splice(Math.floor(random() * deck.length), 1);
    const { healthy } = targets.fleet;
    const node = healthy[Math.floor(random() * healthy.length)];
    counts[fault.name]++;
    note(fault.inflict.length > 0 && !fault.awaited ? `${fault.name} ${node.id}` : fault.name);
    inflicted.push(fault.inflict(node, random()));
    if (fault.awaited) await inflicted.at(-1);
  }
  await Promise.all(inflicted);
  return counts;
}
