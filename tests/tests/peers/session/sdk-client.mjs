// sdk-client.mjs COMMAND...
//
// Drives an ACP agent with the protocol's own SDK, in two sessions. It prints what came of each
// step, and keeps every frame of the agent's in frames.jsonl. SDK is the package's folder.
import { spawn } from "node:child_process";
import { createWriteStream, mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { PassThrough, Readable, Writable } from "node:stream";

const acp = await import(`${process.env.SDK}/dist/acp.js`);
const [program, ...words] = process.argv.slice(2);
const agent = spawn(program, words, { stdio: ["pipe", "pipe", "inherit"] });
agent.stdout.pipe(createWriteStream("frames.jsonl"));
const frames = agent.stdout.pipe(new PassThrough());

/** @type {Map<string, string>} What each session has said since its last step. */
const said = new Map();
/** @type {(request: any) => Promise<object>} */
let decide;

const connection = new acp.ClientSideConnection(
  () => ({
    requestPermission: async (request) => ({ outcome: await decide(request) }),
    sessionUpdate: async ({ sessionId, update }) => {
      if (update.sessionUpdate === "agent_message_chunk") {
        said.set(sessionId, (said.get(sessionId) ?? "") + update.content.text);
      }
    },
  }),
  acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(frames)),
);

/** @param {string} folder */
async function open(folder) {
  mkdirSync(folder);
  return (await connection.newSession({ cwd: resolve(folder), mcpServers: [] })).sessionId;
}

/** @param {string} sessionId @param {string} text @param {object[]} more */
async function step(sessionId, text, ...more) {
  const outcome = await connection.prompt({ sessionId, prompt: [{ type: "text", text }, ...more] }).then(
    (response) => response.stopReason,
    (error) => `error ${error.code}`,
  );
  console.log(JSON.stringify({ outcome, said: said.get(sessionId) ?? "" }));
  said.delete(sessionId);
}

/** @param {string} kind */
const choosing = (kind) => async (request) => ({
  outcome: "selected",
  optionId: request.options.find((option) => option.kind === kind).optionId,
});

await connection.initialize({ protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
const [one, two] = await Promise.all([open("one"), open("two")]);

// The second session has whole turns while the first waits for its answer.
decide = async (request) => {
  const data = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  await step(two, "think hm");
  await step(two, "What is this?", { type: "image", mimeType: "image/png", data });
  return choosing("allow_once")(request);
};
await step(one, "run touch allowed");
decide = choosing("reject_once");
await step(two, `write ${resolve("two/refused")} text`);
decide = async ({ sessionId }) => {
  await connection.cancel({ sessionId });
  return { outcome: "cancelled" };
};
await step(one, "run touch cancelled");
await step(one, "fail");
await connection.closeSession({ sessionId: two });
agent.stdin.end();
