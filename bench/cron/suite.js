const peers = ["croner", "cron-schedule", "cron-parser", "cron"];

function trial(work, target, input) {
  return {
    module: new URL("measure.js", import.meta.url),
    peers,
    input,
    rounds: 3,
    rows: [{ work, figure: "perSecond", unit: "/s", better: "higher", target }],
    disagreement,
  };
}

function disagreement(ours, theirs) {
  const wrong = theirs.answers.filter((answer, index) => answer !== ours.answers[index]);
  return wrong.length === 0 ? undefined : `differs in ${wrong.length} answers, such as ${wrong[0]}`;
}

export default [
  trial("Cron: parse", 2, { work: "parse", zone: "UTC" }),
  trial("Cron: next in UTC", 2, { work: "next", zone: "UTC" }),
  // cron-schedule cannot be given a zone.
  {
    ...trial("Cron: next in America/New_York", 100, { work: "next", zone: "America/New_York" }),
    peers: peers.filter((peer) => peer !== "cron-schedule"),
  },
];
