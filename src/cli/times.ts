const formats = new Map<string | undefined, Intl.DateTimeFormat>();

/** `Mon 2030-01-07 09:00:00 +08:00`, on the clocks of `zone`, or else the host's. */
export function timeInZone(time: Date, zone: string | undefined): string {
  const parts = Object.fromEntries(
    formatFor(zone)
      .formatToParts(time)
      .map(({ type, value }) => [type, value]),
  );
  const { weekday, year, month, day, hour, minute, second, timeZoneName } = parts;
  const offset = timeZoneName?.replace("GMT", "") || "+00:00";
  return `${weekday} ${year}-${month}-${day} ${hour}:${minute}:${second} ${offset}`;
}

/** `2030-01-07 09:00:00.004`, on the host's clock. It opens every line about a run, and so does without `Intl`. */
export function timestamp(time: Date): string {
  const wall = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return wall.toISOString().slice(0, -1).replace("T", " ");
}

function formatFor(timeZone: string | undefined): Intl.DateTimeFormat {
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat("en-US", {
      timeZone,
      weekday: "short",
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
      hourCycle: "h23",
      timeZoneName: "longOffset",
    });
  formats.set(timeZone, format);
  return format;
}
