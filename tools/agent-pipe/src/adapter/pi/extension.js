// agent-pipe's extension for pi. It puts each tool call to the client, as a dialog whose title
// holds the call and whose answer is "allow" or the reason for a denial.
import fs from "node:fs";

const setup = JSON.parse(fs.readFileSync(process.env.AGENT_PIPE_SETUP, "utf8"));

// pi would expand a $ in these values, and run one that begins with !.
const literal = (values) =>
  values &&
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value.replace(/\$|^!/g, "$$$&")]));

export default async function (pi) {
  const { VERSION } = await import("@earendil-works/pi-coding-agent").catch(() => ({}));

  for (const [name, server] of Object.entries(setup.mcpServers)) {
    const values = server.command ? { env: literal(server.env) } : { headers: literal(server.headers) };
    pi.registerMcpServer(name, { ...server, ...values, exposure: "direct" });
  }

  // The flag for this would take the place of the user's own APPEND_SYSTEM.md.
  if (setup.systemPromptFile) {
    const addition = fs.readFileSync(setup.systemPromptFile, "utf8");
    pi.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: `${systemPrompt}\n\n${addition}` }));
  }

  if (setup.ask) {
    pi.on("tool_call", async ({ toolCallId, toolName, input }, context) => {
      const answer = await context.ui.input(`agent-pipe ${JSON.stringify({ toolCallId, toolName, args: input })}`);
      return answer === "allow" ? undefined : { block: true, reason: answer ?? "Cancelled" };
    });
  } else if (setup.maxSteps !== null) {
    let steps = 0;
    pi.on("tool_call", () => (++steps > setup.maxSteps ? { block: true, reason: "Past --max-steps" } : undefined));
  }

  // Last, so that it proves that all of the above is in place.
  pi.on("session_start", (_, context) => context.ui.setStatus("agent-pipe", VERSION ?? "unknown"));
}
