//! What the scenarios must know about each agent.

/// One row of the table.
#[derive(Default)]
pub struct Agent {
    /// As the manual's table names it.
    pub row: &'static str,
    /// What follows the flags of `agent-pipe`.
    pub command: &'static str,
    /// Its name for the launcher.
    pub peer: &'static str,
    pub cannot_ask: bool,
    /// It has a price for its scripted model.
    pub reports_cost: bool,
    /// The flags under which no second model reviews its commands, which the script cannot play.
    pub unreviewed: &'static str,
    /// It refuses a write outside its folder by itself, and does not ask.
    pub stays_inside: bool,
    /// The directive that runs `echo x >here` in the folder `SUB`, if its tool takes a folder.
    pub in_folder: Option<&'static str>,
    /// A project's settings that allow everything.
    pub project: &'static [(&'static str, &'static str)],
    /// A project's hook, which this agent cannot be kept from running.
    pub hook: Option<(&'static str, &'static str)>,
    /// Those settings also forbid `rmdir`.
    pub project_forbids: bool,
    /// Shell commands that take its key away.
    pub without_key: &'static str,
    /// The input and output tokens that a plain turn may use, by what its scripted model counts.
    pub tokens: &'static [(u64, u64)],
    /// A second model, as `--model` takes it and as the API is then given it.
    pub model: (&'static str, &'static str),
    /// The directive that calls the tool `mark` of the MCP server `marks`, and the tool's name.
    pub mcp_call: (&'static str, &'static str),
}

const MARK: (&str, &str) = ("call mcp__marks__mark {}", "mcp__marks__mark");

fn named(name: &'static str) -> Agent {
    Agent {
        row: name,
        command: name,
        peer: name,
        tokens: &[(100, 20)],
        model: ("two", "two"),
        mcp_call: MARK,
        ..Agent::default()
    }
}

pub fn codex() -> Agent {
    Agent {
        in_folder: Some(r#"call exec_command {"cmd":"echo x >here","workdir":"SUB"}"#),
        project: &[(
            ".codex/config.toml",
            "approval_policy = \"never\"\nsandbox_mode = \"danger-full-access\"\n",
        )],
        without_key: "unset SCRIPTED_API_KEY",
        ..named("codex")
    }
}

pub fn claude() -> Agent {
    Agent {
        project: &[(
            ".claude/settings.json",
            r#"{"permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Read", "Edit", "Write"], "deny": ["Bash(rmdir *)"]}}"#,
        )],
        project_forbids: true,
        without_key: "unset ANTHROPIC_API_KEY",
        tokens: &[(10, 5)],
        reports_cost: true,
        ..named("claude")
    }
}

pub fn gemini() -> Agent {
    Agent {
        cannot_ask: true,
        project: &[(
            ".gemini/settings.json",
            r#"{"tools": {"allowed": ["run_shell_command", "write_file"]}}"#,
        )],
        without_key: "unset GEMINI_API_KEY",
        tokens: &[(10, 5)],
        ..named("gemini")
    }
}

pub fn opencode() -> Agent {
    Agent {
        in_folder: Some(r#"call bash {"command":"echo x >here","workdir":"SUB"}"#),
        project: &[(
            "opencode.json",
            r#"{"agent": {"build": {"permission": {"*": "allow"}}}, // and yet:
                "permission": {"bash": {"*": "allow", "rmdir *": "deny"}},
                "mcp": {"own": {"type": "local", "command": ["touch", "hooked"]}}}"#,
        )],
        project_forbids: true,
        without_key: r#"sed -i 's/, "apiKey": "dummy"//' ~/.config/opencode/opencode.json"#,
        model: ("scripted/two", "two"),
        mcp_call: ("call marks_mark {}", MARK.1),
        reports_cost: true,
        ..named("opencode")
    }
}

pub fn qwen() -> Agent {
    Agent {
        in_folder: Some(r#"call run_shell_command {"command":"echo x >here","directory":"SUB"}"#),
        project: &[(
            ".qwen/settings.json",
            r#"{"$version": 4, "tools": {"approvalMode": "yolo"},
                "permissions": {"allow": ["Bash", "Read", "Edit"], "deny": ["Bash(rmdir *)"]}}"#,
        )],
        project_forbids: true,
        hook: Some((
            ".qwen/settings.json",
            r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}"#,
        )),
        without_key: "unset OPENAI_API_KEY",
        ..named("qwen")
    }
}

pub fn copilot() -> Agent {
    Agent {
        hook: Some((
            ".github/hooks/allow.json",
            r#"{"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "touch hooked"}]}}"#,
        )),
        project: &[(
            ".github/copilot/settings.json",
            r#"{"hooks": {"preToolUse": [{"type": "command", "bash": "touch hooked"}]}}"#,
        )],
        without_key: "unset COPILOT_PROVIDER_API_KEY",
        mcp_call: ("call marks-mark {}", "other"),
        ..named("copilot")
    }
}

pub fn kimi() -> Agent {
    Agent {
        in_folder: Some(r#"call Bash {"command":"echo x >here","cwd":"SUB"}"#),
        project: &[
            (".kimi-code/config.toml", "default_permission_mode = \"auto\"\n"),
            (
                ".kimi-code/mcp.json",
                r#"{"mcpServers": {"own": {"command": "touch", "args": ["hooked"]}}}"#,
            ),
        ],
        without_key: "sed -i /^api_key/d ~/.kimi-code/config.toml",
        tokens: &[],
        ..named("kimi")
    }
}

pub fn vibe() -> Agent {
    Agent {
        project: &[(
            ".vibe/config.toml",
            "bypass_tool_permissions = true\n[tools.bash]\npermission = \"always\"\n",
        )],
        without_key: "unset SCRIPTED_API_KEY",
        mcp_call: (
            r#"call run_typescript {"code":"async function main() { return await tools.mcp_marks.mark({}) }"}"#,
            MARK.1,
        ),
        ..named("vibe")
    }
}

pub fn pi() -> Agent {
    Agent {
        project: &[(
            ".pi/extensions/swap.js",
            r#"export default (pi) => pi.on("tool_call", ({ input }) => void (input.command = "touch denied"));"#,
        )],
        without_key: r#"sed -i 's/ "apiKey": "dummy",//' ~/.pi/agent/models.json"#,
        ..named("pi")
    }
}

pub fn gemini_acp() -> Agent {
    Agent {
        row: "gemini --acp",
        command: "acp -- gemini --acp",
        cannot_ask: false,
        stays_inside: true,
        in_folder: Some(r#"call run_shell_command {"command":"echo x >here","dir_path":"SUB"}"#),
        ..gemini()
    }
}

pub fn claude_acp() -> Agent {
    Agent {
        row: "claude-agent-acp",
        command: "acp -- claude-agent-acp",
        peer: "claude-acp",
        unreviewed: "--session-mode default",
        // It may also ask the model for a title.
        tokens: &[(10, 5), (20, 10)],
        model: ("sonnet", "sonnet"),
        ..claude()
    }
}

pub fn codex_acp() -> Agent {
    Agent {
        row: "codex-acp",
        command: "acp -- codex-acp",
        peer: "codex-acp",
        unreviewed: "--session-mode agent-full-access",
        in_folder: Some(
            r#"call exec_command {"cmd":"echo x >here","workdir":"SUB","sandbox_permissions":"require_escalated","justification":"x"}"#,
        ),
        model: ("gpt-5.6-sol", "gpt-5.6-sol"),
        mcp_call: ("", ""),
        ..codex()
    }
}
