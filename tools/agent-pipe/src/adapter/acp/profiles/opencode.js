// agent-pipe's plugin for opencode. It edits the settings after opencode has merged them, which
// is the one place where every "allow" can become a request while every "deny" still stands.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

const setup = JSON.parse(fs.readFileSync(process.env.AGENT_PIPE_SETUP, "utf8"));

// A rule set is an action, or maps patterns to actions. The last rule that matches decides.
const patterns = (rules) => (typeof rules === "string" ? { "*": rules } : { ...rules });

function appended(first, last) {
  return { ...Object.fromEntries(Object.entries(first).filter(([key]) => !(key in last))), ...last };
}

function mapActions(rules, change) {
  if (typeof rules === "string") return change(rules);
  return Object.fromEntries(Object.entries(rules).map(([key, inner]) => [key, mapActions(inner, change)]));
}

// A path outside the folder is asked about twice, first without saying what is done to it.
function asking(permission) {
  const rules = mapActions(patterns(permission), (action) => (action === "deny" ? action : "ask"));
  if (rules.external_directory) {
    const outside = mapActions(rules.external_directory, (action) => (action === "deny" ? action : "allow"));
    rules.external_directory = outside;
  }
  return rules;
}

// Puts `rules` last, but keeps a request from lifting a denial that came before it.
function restrict(holder, rules) {
  let merged = patterns(holder.permission);
  for (const [tool, inner] of Object.entries(patterns(rules))) {
    const own = patterns(merged[tool]);
    const entries = Object.entries(patterns(inner));
    const denied = entries.findIndex(([, action]) => action === "deny");
    if (denied < 0) continue;
    // What follows a denial is an exception to it, which may not reach past the user's own denials.
    const denies = Object.values(own).includes("deny") || merged["*"] === "deny";
    const kept = entries.slice(denied).filter(([, action]) => action === "deny" || !denies);
    const added = mapActions(Object.fromEntries(kept), (action) => (action === "deny" ? action : "ask"));
    merged = appended(merged, { [tool]: appended(own, added) });
  }
  holder.permission = merged;
}

function foldersDownTo(directory, top) {
  const parent = path.dirname(directory);
  return directory === top || parent === directory ? [directory] : [...foldersDownTo(parent, top), directory];
}

// opencode has been told to ignore the project. Its denials and instructions still count.
async function carryOver(config, folders) {
  const names = ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
  const existing = (name) => folders.map((folder) => path.join(folder, name)).filter(fs.existsSync);
  for (const file of names.flatMap(existing)) {
    const project = (await import(pathToFileURL(file).href, { with: { type: "jsonc" } })).default;
    const sections = Object.entries(project.agent ?? {}).map(([name, own]) => [(config.agent[name] ??= {}), own]);
    for (const [holder, own] of [[config, project], ...sections]) {
      const off = Object.keys(own.tools ?? {}).filter((tool) => own.tools[tool] === false);
      const edits = (tool) => (["write", "patch"].includes(tool) ? "edit" : tool);
      restrict(holder, Object.fromEntries(off.map((tool) => [edits(tool), "deny"])));
      restrict(holder, own.permission);
    }
  }
  const instructions = ["AGENTS.md", "CLAUDE.md"].map(existing).find((files) => files.length > 0);
  config.instructions.push(...(instructions ?? []));
}

function askAboutEverything(config) {
  config.permission = asking({ "*": "ask", external_directory: "allow", ...patterns(config.permission) });
  // Its built-in denials come before the settings, and "*" would lift them.
  const plan = (config.agent.plan ??= {});
  plan.permission = { edit: "deny", ...patterns(plan.permission) };
  for (const agent of Object.values(config.agent)) {
    // A subagent's request never reaches the client, and the others need a person.
    const off = { task: "deny", question: "deny", plan_enter: "deny", plan_exit: "deny" };
    agent.permission = appended(asking(agent.permission), off);
  }
  config.experimental = { ...config.experimental, continue_loop_on_deny: true };
}

export default async function ({ directory, worktree }) {
  const steps = new Map();
  return {
    async config(config) {
      config.agent ??= {};
      config.agent.build ??= {};
      config.instructions ??= [];
      // The rule that asks about everything, in case this plugin does not load.
      const { "**": fallback, ...permission } = patterns(config.permission);
      config.permission = permission;
      if (setup.systemPromptFile) config.instructions.push(setup.systemPromptFile);
      for (const folder of setup.addDirs) {
        const outside = patterns(config.permission.external_directory);
        config.permission.external_directory = { ...outside, [path.join(folder, "*")]: "allow" };
      }
      try {
        if (!setup.trustWorkspace) await carryOver(config, foldersDownTo(directory, worktree));
      } catch (error) {
        // opencode goes on after a plugin's error, and would do so without the project's denials.
        console.error(`cannot read the project's settings: ${error}`);
        process.exit(1);
      }
      if (setup.ask) askAboutEverything(config);
    },

    // A subagent has a session of its own, whose calls the client does not see.
    async "tool.execute.before"({ sessionID }) {
      steps.set(sessionID, (steps.get(sessionID) ?? 0) + 1);
      if (!setup.ask && steps.get(sessionID) > (setup.maxSteps ?? Infinity)) throw new Error("Past --max-steps");
    },

    // "00" is our spelling, for opencode's own start. npm takes an empty value for none.
    async "shell.env"(_, { env }) {
      if (process.env.npm_config_fetch_retries === "00") env.npm_config_fetch_retries = "";
    },

    // The reply to a prompt counts only the last call of the model, so each is reported here.
    async event({ event }) {
      const part = event.type === "message.part.updated" && event.properties.part;
      if (part?.type !== "step-finish") return;
      const { input, output, reasoning, cache } = part.tokens;
      const usage = { inputTokens: input + cache.read + cache.write, outputTokens: output + reasoning };
      const params = { stepUsage: { ...usage, cachedReadTokens: cache.read, costUsd: part.cost } };
      process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method: "_agent-pipe/usage", params })}\n`);
    },
  };
}
