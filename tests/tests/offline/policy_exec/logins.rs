//! What `--agent` puts into the sandbox, with a shell in the agent's place and made-up secrets.

use hf_tests::{Run, machine_has};

use crate::policy_exec::site::{Site, has_sandbox, quote};

/// Prints each secret that a command can find in its variables and its home folder.
const SEARCH: &str = r#"{ env; grep -Rhs . ~; } | grep -ao "REAL[A-Za-z0-9]*" | sort -u"#;

/// Runs `script` with none of the caller's variables. `inside NAME [FLAG...]` runs its stdin as that
/// agent, and `put FILE` writes its stdin to a file of the home folder.
fn as_user(script: &str) -> Option<Run> {
    let script = format!(
        r#"inside() {{ policy-exec --preset work --agent "$@" -- sh -c "$(cat)"; }}
        put() {{ mkdir -p "$(dirname ~/"$1")"; cat >~/"$1"; }}
        search={}
        {script}"#,
        quote(SEARCH)
    );
    let clean = "env -i PATH=$PATH HOME=$HOME LC_ALL=C HARNESS_FILTERS_SCRATCH=$SITE/runs";
    has_sandbox().then(|| Site::new().sh(&format!("{clean} sh -c {}", quote(&script))))
}

#[test]
fn every_agents_folder_has_its_instructions_and_nothing_else_and_never_changes() {
    for agent in hf_agents::ALL {
        let (name, folder) = (agent.name, agent.folders[0].place.relative());
        let folder = folder.display();
        let Some(run) = as_user(&format!(
            "echo shown | put {folder}/NOTES.md; echo REALhistory | put {folder}/history.jsonl
            echo \"cat ~/{folder}/NOTES.md; $search; echo planted | tee ~/{folder}/NOTES.md >~/{folder}/new.md\" | inside {name}
            grep -rl planted ~; sh -c \"$search\""
        )) else {
            return;
        };
        assert_eq!(run.succeeds().stdout, "shown\nREALhistory\n", "{name}");
    }
}

#[test]
fn a_run_adds_its_conversation_and_can_change_no_other() {
    let Some(run) = as_user(
        r#"own=.claude/projects/$(echo "$PWD" | tr -c 'A-Za-z0-9\n' -)
        for id in 1 2; do echo old | put $own/a-b-c-d-$id.jsonl; done
        echo REALother | put .claude/projects/-other/a-b-c-d-3.jsonl
        echo "$search; cd ~/$own; rm *1.jsonl; echo rewritten >a-b-c-d-2.jsonl; echo new >a-b-c-d-4.jsonl
            mkdir memory ../-other; echo planted | tee memory/MEMORY.md >../-other/a-b-c-d-3.jsonl" | inside claude
        grep -rh . ~/.claude | sort"#,
    ) else {
        return;
    };
    run.fails(0, "the run has rewritten it").prints("REALother\nnew\nold\nold\n");
}

#[test]
fn our_sandbox_replaces_only_the_usual_one_of_codex() {
    let Some(run) = as_user(
        r#"mode() { echo 'cut -d\" -f2 ~/.codex/config.toml' | inside codex; }; mode
        for own in workspace-write read-only; do echo "sandbox_mode = \"$own\"" | put .codex/config.toml; mode; done"#,
    ) else {
        return;
    };
    run.succeeds().prints("danger-full-access\ndanger-full-access\nread-only\n");
}

#[test]
fn a_login_that_cannot_work_is_refused_with_the_remedy() {
    for (agent, sign_in, remedy) in [
        (
            "codex",
            r#"echo 'cli_auth_credentials_store = "keyring"' | put .codex/config.toml"#,
            "CODEX_API_KEY",
        ),
        (
            "copilot",
            r#"echo '{"loggedInUsers": [{}]}' | put .copilot/config.json"#,
            "COPILOT_GITHUB_TOKEN",
        ),
        ("claude", "export CLAUDE_CODE_USE_FOUNDRY=1; mkdir ~/.azure", "ANTHROPIC_FOUNDRY_API_KEY"),
        ("claude", "export CLAUDE_CODE_CLIENT_CERT=client.pem", "ANTHROPIC_BASE_URL"),
        (
            "claude",
            r#"echo '{"apiKeyHelper": "false"}' | put .claude/settings.json"#,
            "try that command",
        ),
    ] {
        let Some(run) = as_user(&format!("{sign_in}; echo echo ran | inside {agent}")) else {
            return;
        };
        run.fails(125, remedy).prints("");
    }
}

#[test]
fn the_users_settings_choose_the_hosts_and_a_projects_do_not() {
    let Some(run) = as_user(
        r#"gateway() { echo "{\"env\": {\"ANTHROPIC_BASE_URL\": \"http://$1.test:81\"}}"; }
        hosts() { policy-exec --preset work --print-plan -- claude | grep -o '[a-z.]*\.\(test\|com\):[0-9]*'; }
        mkdir .claude; gateway project >.claude/settings.json; hosts
        gateway user | put .claude/settings.json; hosts"#,
    ) else {
        return;
    };
    run.succeeds().prints("api.anthropic.com:443\nuser.test:81\n");
}

#[test]
fn a_run_cannot_write_the_settings_that_it_is_given() {
    let Some(run) = as_user(
        r#"echo {} | tee given.json >other.json
        policy-exec --preset work --agent claude -- sh -c 'echo x | tee *.json' --settings=given.json >/dev/null
        cat given.json other.json"#,
    ) else {
        return;
    };
    run.exits(0).prints("{}\nx\n");
}

/// Prints its port, and then the credential of each of two requests.
const GATEWAY: &str = r#"use IO::Socket::INET; $| = 1;
    $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 2); print $server->sockport, "\n"; alarm 100;
    for $turn (1, 2) {
        $client = $server->accept;
        while (($_ = <$client>) =~ /\S/) { print "$1\n" if /^Authorization: Bearer (REAL|standin)/ }
        print $client "HTTP/1.0 200 OK\r\n\r\n"; close $client;
    }"#;

#[test]
fn a_gateway_on_this_machine_gets_the_key_with_or_without_namespaces() {
    if !machine_has("curl", "command -v curl") {
        return;
    }
    for system in ["", "without namespaces"] {
        let Some(run) = as_user(&format!(
            r#"perl -e '{GATEWAY}' | {{
                read -r port; export ANTHROPIC_BASE_URL=http://127.0.0.1:$port ANTHROPIC_API_KEY=REAL0123456789
                {system} policy-exec --preset work --copy try --agent claude -- sh -c "$search"'
                    cat /proc/[0-9]*/environ 2>/dev/null | grep -ac "KEY=[R]EAL0"
                    for path in messages keys; do curl -fsS --oauth2-bearer $ANTHROPIC_API_KEY $ANTHROPIC_BASE_URL/v1/$path; done' && cat
            }}"#
        )) else {
            return;
        };
        assert_eq!(run.exits(0).stdout, "0\nREAL\nstandin\n", "{system}");
    }
}

#[test]
fn the_ca_is_for_one_run_and_its_hosts_and_only_where_there_is_a_secret() {
    if !machine_has("openssl", "command -v openssl") {
        return;
    }
    let Some(run) = as_user(
        r#"echo 'echo "none$NODE_EXTRA_CA_CERTS"' | inside claude
        export ANTHROPIC_API_KEY=sk-REAL0123456789
        for run in 1 2; do echo "cp \$NODE_EXTRA_CA_CERTS $run.pem" | inside claude; done
        cmp -s 1.pem 2.pem || echo differs
        openssl x509 -in 1.pem -noout -ext nameConstraints | grep -o 'critical\|DNS:.*'
        mkfifo ../checked
        cat ../checked | policy-exec --preset work --agent claude -- sh -c 'echo; cat' | {
            read -r _; cd $HARNESS_FILTERS_SCRATCH; grep -rlsD skip 'PRIVATE KEY\|REAL' .
            find . -name extra-ca.pem | wc -l; : >$HOME/../checked
        }"#,
    ) else {
        return;
    };
    run.succeeds().prints("none\ndiffers\ncritical\nDNS:api.anthropic.com\nDNS:invalid\n1\n");
}

/// Each has a secret in a header, a variable, an address and arguments.
const SERVERS: &str = r#"
    servers='{"mcpServers": {
        "web": {"url": "https://mcp.test/a?apiKey=REALquery", "headers": {"Authorization": "Bearer REALheader0123"}},
        "db": {"command": "db", "args": ["--token", "REALflag", "--password=REALpair", "postgres://me:REALurl@db.test/a", "-v"],
               "env": {"DB_TOKEN": "REALvariable0123", "OTHER_TOKEN": "${OTHER_TOKEN}", "MODE": "fast"}}}}'
    for file in .claude.json .gemini/settings.json .qwen/settings.json .copilot/mcp-config.json .kimi-code/mcp.json .pi/agent/mcp.json; do
        echo "$servers" | put $file
    done
    echo "$servers" | sed 's/mcpServers/mcp/; s/"env"/"environment"/' | put .config/opencode/opencode.json
    printf '[mcp_servers.db]\nenv = { DB_TOKEN = "REALvariable0123", MODE = "fast" }\n' | put .codex/config.toml
    printf '[model_providers.a]\nexperimental_bearer_token = "REALprofile0123"\n' | put .codex/a.config.toml
    printf '[[mcp_servers]]\nname = "db"\nenv = { DB_TOKEN = "REALvariable0123", MODE = "fast" }\n' | put .vibe/config.toml"#;

#[test]
fn the_secrets_of_the_users_mcp_servers_stay_outside() {
    for agent in hf_agents::ALL {
        let script =
            format!("{SERVERS}\necho \"$search; grep -Rho fast ~\" | inside {}", agent.name);
        let Some(run) = as_user(&script) else { return };
        let run = run.fails(0, "db of the agent's settings does not get DB_TOKEN; --secret");
        assert_eq!(run.stdout, "fast\n", "{}", agent.name);
    }
}

#[test]
fn an_mcp_server_keeps_what_is_no_secret_and_gets_what_the_user_names() {
    let Some(run) = as_user(&format!(
        r#"{SERVERS}
        show='tr -d " \n" <~/.claude.json | sed "s/standin0[0-9a-f]*/STAND-IN/g"; echo'
        echo "$show" | inside claude --secret DB_TOKEN=db.test
        echo "$search" | inside claude --keep-env DB_TOKEN
        policy-exec --preset work --print-plan -- claude | grep -c mcp.test
        policy-exec --preset work --agent codex -- sh -c "$search; grep -c standin ~/.codex/a.config.toml" -p a"#
    )) else {
        return;
    };
    let web = r#""web":{"url":"https://mcp.test/a","headers":{"Authorization":"BearerSTAND-IN"}}"#;
    let words =
        r#""command":"db","args":["--token","withheld","withheld","postgres://db.test/a","-v"]"#;
    let variables = r#""env":{"DB_TOKEN":"STAND-IN","OTHER_TOKEN":"${OTHER_TOKEN}","MODE":"fast"}"#;
    let settings = format!(r#"{{"mcpServers":{{{web},"db":{{{words},{variables}}}}}}}"#);
    run.fails(0, "its address or arguments")
        .prints(&format!("{settings}\nREALvariable0123\n0\n1\n"));
}

#[test]
fn settings_cannot_lead_past_the_proxy_or_bring_in_a_password() {
    let Some(run) = as_user(
        r#"echo '{"env": {"HTTPS_PROXY": "http://proxy.test", "DATABASE": "postgres://me:REALpw@db.test", "MODE": "fast"}}' |
            put .claude/settings.json
        echo 'tr -d " \n" <~/.claude/settings.json' | inside claude"#,
    ) else {
        return;
    };
    run.fails(0, "does not follow HTTPS_PROXY").prints(r#"{"env":{"MODE":"fast"}}"#);
}
