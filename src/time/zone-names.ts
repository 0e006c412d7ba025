import { distance } from "fastest-levenshtein";

const IANA_ABBREVIATIONS = /^(CET|EET|EST|GMT|HST|MET|MST|PRC|ROC|ROK|UCT|UTC|WET)$/i;

/**
 * Whether this is a form that `Intl` may take though it is no IANA name: an abbreviation (its "BST" is in Bangladesh),
 * or a bare offset, which Node 22 takes and Node 20 does not.
 */
export function isUnofficial(name: string): boolean {
  return !/^[a-z]/i.test(name) || (/^[a-z]{3}$/i.test(name) && !IANA_ABBREVIATIONS.test(name));
}

/** The zone that is always this many hours ahead of UTC. IANA writes these names with the opposite sign. */
export function fixedZone(hours: number): string {
  return hours === 0 ? "UTC" : `Etc/GMT${hours < 0 ? "+" : "-"}${Math.abs(hours)}`;
}

/**
 * What to call a zone that was given as `given` and that `Intl` calls `resolved`. `Intl` keeps the former names of
 * cities, and someone who wrote "Asia/Kolkata" should not read "Asia/Calcutta".
 */
export function properName(given: string, resolved: string): string {
  const lower = given.toLowerCase();
  const area = resolved.slice(0, resolved.indexOf("/") + 1).toLowerCase();
  const renamed = lower !== resolved.toLowerCase() && area !== "" && lower.startsWith(area);
  return renamed ? lower.replace(/\b[a-z]|_[a-z]/g, (initial) => initial.toUpperCase()) : resolved;
}

// Today's names for cities that `Intl` lists under former ones.
const RENAMED = ["Asia/Ho_Chi_Minh", "Asia/Kathmandu", "Asia/Kolkata", "Asia/Yangon", "America/Nuuk", "Europe/Kyiv"];

/** The zone that a wrong name most likely stands for, judged by the whole name or by the city alone. */
export function likelyZone(name: string): string | undefined {
  const typed = name.slice(0, 200).trim().toLowerCase().replaceAll(" ", "_");
  const hours = Number(/^(?:gmt|utc)?([+-]\d\d?)(?::?00)?$/.exec(typed)?.[1]);
  if (hours >= -12 && hours <= 14) return fixedZone(hours);
  if (isUnofficial(typed)) return undefined;
  let likely: string | undefined;
  let least = Infinity;
  for (const zone of ["UTC", ...RENAMED, ...Intl.supportedValuesOf("timeZone")]) {
    const known = zone.toLowerCase();
    const edits = Math.min(distance(typed, known), distance(cityOf(typed), cityOf(known)) + 0.5);
    if (edits < least && edits <= Math.max(0.5, cityOf(known).length / 2.5)) {
      likely = zone;
      least = edits;
    }
  }
  return likely;
}

function cityOf(name: string): string {
  return name.slice(name.lastIndexOf("/") + 1);
}
