import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP proxy on a free loopback port, before the server of this URL. Each fault lasts until `restore()`. */
export async function startProxy(serverUrl) {
  const target = new URL(serverUrl);
  const links = new Set();
  /** "pass", "hang", "holdReplies" or "dropReplies". */
  let mode = "pass";
  let traps = [];

  function cut(link) {
    links.delete(link);
    link.client.destroy();
    link.server.destroy();
  }

  function flush(link) {
    if (mode !== "hang") for (const chunk of link.requests.splice(0)) forward(link, chunk);
    if (mode === "pass") for (const chunk of link.replies.splice(0)) link.client.write(chunk);
    if (mode !== "hang" && link.client.destroyed) link.server.end();
    if (mode === "pass" && link.server.destroyed) link.client.end();
    if (link.client.destroyed && link.server.destroyed) links.delete(link);
  }

  function forward(link, chunk) {
    const trap = link.trap === undefined && traps.find(({ text }) => chunk.includes(text));
    if (trap) {
      traps = traps.filter((other) => other !== trap);
      link.trap = trap;
    }
    link.server.write(chunk);
  }

  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: target.hostname, port: Number(target.port || 5432), noDelay: true });
    const link = { client, server, requests: [], replies: [], trap: undefined };
    links.add(link);
    client.on("data", (chunk) => {
      link.requests.push(chunk);
      flush(link);
    });
    server.on("data", (chunk) => {
      if (link.trap !== undefined) {
        cut(link);
        link.trap.sprung();
      } else if (mode !== "dropReplies") {
        link.replies.push(chunk);
        flush(link);
      }
    });
    // An error closes the socket, and the other side learns of that.
    for (const socket of [client, server]) socket.on("error", () => socket.destroy()).on("close", () => flush(link));
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");

  const { port } = listener.address();
  const through = (url) => Object.assign(new URL(url), { host: `127.0.0.1:${port}` }).href;
  const dropConnections = () => links.forEach(cut);
  const enter = (next) => () => {
    mode = next;
    links.forEach(flush);
  };

  return {
    url: through(serverUrl),
    port,
    /** Turns the URL of any database on the server into one that goes through the proxy. */
    through,
    /** How many clients have a connection open. */
    connections: () => [...links].filter(({ client }) => !client.destroyed).length,
    /** Nothing passes either way, and no socket is closed. What was sent arrives on `restore()`. */
    hang: enter("hang"),
    /** Requests reach the server; its replies arrive on `restore()`. */
    holdReplies: enter("holdReplies"),
    /** Requests reach the server; its replies never arrive. */
    dropReplies: enter("dropReplies"),
    restore: enter("pass"),
    /** Closes the connections that are open now. */
    dropConnections,
    /** Lets the next request that holds this text through, and closes its connection in place of the reply. */
    loseReplyTo: (text) => new Promise((sprung) => traps.push({ text, sprung })),
    async dispose() {
      dropConnections();
      await once(listener.close(), "close");
    },
  };
}
