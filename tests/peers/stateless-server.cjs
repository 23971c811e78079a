// An MCP server on the official SDK that refuses `initialize`.
const { McpServer, inputRequired, acceptedContent } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { appendFileSync } = require("node:fs");
const { z } = require("zod");

const say = (text) => ({ content: [{ type: "text", text }] });

function build() {
  const server = new McpServer({ name: "stateless", version: "1" });
  const numbers = z.object({ a: z.number(), b: z.number() });
  server.registerTool("add", { inputSchema: numbers }, ({ a, b }) => say(String(a + b)));
  server.registerTool("greet", {}, (context) => {
    const who = acceptedContent(context.mcpReq.inputResponses, "who");
    if (who) return say(`Hello, ${who.name} (${context.mcpReq.requestState()})`);
    const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
    const question = inputRequired.elicit({ message: "Who are you?", requestedSchema });
    return inputRequired({ inputRequests: { who: question }, requestState: "asked" });
  });
  server.registerTool("hang", {}, (context) => {
    context.mcpReq.signal.addEventListener("abort", () => appendFileSync("effects", "cancelled\n"));
    appendFileSync("effects", "started\n");
    return new Promise(() => {});
  });
  return server;
}

serveStdio(build, { legacy: "reject" });
