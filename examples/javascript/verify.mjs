// Verifies raw audio from standard input, using only docs/protocol.md. After `npm install`:
//
//   arecord -q -t raw -f S16_LE -r 16000 | node verify.mjs DAEMON NAME [RATE]
//
// DAEMON is a file from `voxgate keys add`, or ipc://DIR/run/voxgate.sock. Prints the decision as
// JSON, and exits 0 on an accept, 1 on a reject, 2 on an error and 3 if undecided.

import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { decode, encode } from "@msgpack/msgpack";
import { Dealer } from "zeromq";

const EXIT_CODES = { accept: 0, reject: 1, undecided: 3 };

function connect(daemon) {
  const key = daemon.startsWith("ipc://") ? null : JSON.parse(readFileSync(daemon, "utf8"));
  const socket = new Dealer({
    routingId: randomBytes(16).toString("hex"),
    linger: 0,
    ...(key && {
      curveServerKey: key.server_key,
      curvePublicKey: key.public_key,
      curveSecretKey: key.secret_key,
    }),
  });
  socket.connect(key?.endpoint ?? daemon);
  return socket;
}

async function verify(socket, name, rate, audio) {
  const send = (type, fields) => socket.send(encode({ type, v: 1, id: 1, ...fields }));

  async function receive(type, timeoutSeconds) {
    socket.receiveTimeout = timeoutSeconds * 1000;
    for (;;) {
      const [frame] = await socket.receive().catch(() => {
        throw new Error("no answer; is the daemon running, and does it know this key?");
      });
      const reply = decode(frame);
      if (reply.type === "error") throw new Error(`${reply.code}: ${reply.message}`);
      if (reply.type === type) return reply;
    }
  }

  async function stream() {
    let seq = 0;
    for await (const data of audio) await send("chunk", { seq: seq++, format: "s16le", data });
    await send("finish", { chunks: seq });
  }

  await send("verify", { name, rate });
  const { prompt } = await receive("started", 5);
  console.error(prompt.length ? `Say: ${prompt.join(" ")}` : "Speak now.");

  // The decision often comes while the audio is still running.
  const decision = receive("decision", 60);
  return Promise.race([decision, stream().then(() => decision)]);
}

try {
  const [daemon, name, rate = 16000] = process.argv.slice(2);
  if (!name) throw new Error("usage: node verify.mjs DAEMON NAME [RATE] < RAW_AUDIO");
  const decision = await verify(connect(daemon), name, Number(rate), process.stdin);
  console.log(JSON.stringify(decision));
  process.exit(EXIT_CODES[decision.outcome] ?? 2);
} catch (error) {
  console.error(error.message);
  process.exit(2);
}
