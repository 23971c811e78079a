//! Policy files, flags, and the forms that send nothing.

use hf_tests::Scratch;
use serde_json::json;

use crate::fifo_verdict::{FINISHED, STARTED, expect, request};

const POLICY: &str = r#"default = "deny"                  # or "ask"
allow = ["read:**", "write:src/**", "run:cargo test *", "run:git status *", "fetch:*.rust-lang.org", "tool:TodoWrite"]
ask = ["run:git commit *"]
deny = ["read:**/.env", { rule = "run:git push *", reason = "Open a pull request instead." }]
hard-stop = ["run:sudo *"]
"#;

#[test]
fn explain_prints_the_verdict_and_exits_by_it() {
    let scratch = Scratch::new();
    scratch.write("p.toml", POLICY);
    let explain = |asked: &str| {
        scratch
            .sh(&format!("fifo-verdict --policy p.toml --allow 'run:sudo *' --explain '{asked}'"))
    };
    explain("run:cargo test").succeeds().prints("{\"decision\":\"allow\",\"reason\":\"allowed by `run:cargo test *`\",\"rule\":\"run:cargo test *\",\"cause\":\"rule\"}\n");
    let reason = "`git push` is denied by `run:git push *`: Open a pull request instead.";
    assert_eq!(
        explain("run:git push").fails(4, reason).records(),
        [json!({"decision": "deny", "reason": reason, "rule": "run:git push *", "cause": "rule"})]
    );
    assert_eq!(explain("run:git commit").exits(4).last_record()["decision"], "ask");
    assert_eq!(explain("run:sudo ls").exits(4).last_record()["rule"], "run:sudo *");
    for allowed in ["read:a", "write:src/a", "fetch:https://doc.rust-lang.org", "tool:TodoWrite"] {
        explain(allowed).succeeds();
    }
    explain("git push").fails(2, "run:COMMAND");
}

#[test]
fn a_bad_policy_is_refused_with_its_line_before_anything_starts() {
    let scratch = Scratch::new();
    for (text, cause) in [
        ("\nalow = []", "line 2: unknown key `alow`"),
        ("allow = [\n'read:**',\n'exec:ls',\n]", "line 3: bad rule `exec:ls`: unknown kind"),
        ("allow = ['ls']", "line 1: bad rule `ls`"),
        ("default = 'allow'", "line 1: default must be"),
        ("deny = 'run:rm *'", "must be an array"),
        ("\n\ndeny = [{ rule = 'run:rm *', why = 'x' }]", "line 3: unknown key `why`"),
        ("deny = [{ reason = 'x' }]", "a rule is a string"),
        ("allow = []\nallow = []", "line 2"),
        ("\nallow = ['run:ls", "line 2"),
        ("allow = ['run:ls $dir']", "cannot hold a variable"),
        ("allow = ['env:CI=1']", "with no value"),
        ("allow = ['fetch:localhost:0']", "takes a host"),
        ("allow = [{ rule = 'read:**', except = ['read:a'] }]", "denies or asks"),
        ("deny = [{ rule = 'read:**', except = ['write:a'] }]", "must begin with read:"),
        ("deny = [{ rule = 'read:**', except = 'read:a' }]", "array of strings"),
        ("presets = ['all']", "no preset `all`"),
        ("\ninclude = ['missing.toml']", "missing.toml"),
        ("confine = 'yes'", "true or false"),
        ("keep-env = ['A=b']", "names of variables"),
        ("allow = ['run:make && ls']", "one command"),
        ("allow = ['run:ls # x']", "one command"),
        ("deny = ['run:']", "nothing follows"),
        ("deny = ['read:{a,b']", "braces"),
        ("deny = ['fetch:https://example.test']", "takes a host"),
        ("allow = ['checked:python *']", "cannot be checked"),
    ] {
        scratch.write("p.toml", text);
        let run = scratch
            .sh("fifo-verdict --policy p.toml -- sh -c 'touch started' {log} {fifo}")
            .fails(2, cause);
        assert!(run.stderr.starts_with("fifo-verdict: p.toml: line "), "{}", run.stderr);
        assert_eq!(run.last_record()["error"]["exit_code"], 2);
    }
    assert!(!scratch.path("started").exists());
}

#[test]
fn a_policy_works_as_people_save_it() {
    let scratch = Scratch::new();
    let windows = format!("\u{feff}{}", POLICY.replace('\n', "\r\n"));
    scratch.write("plain", POLICY);
    scratch.write("crlf", &windows);
    scratch.write("utf16", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    scratch.write("latin1", b"\n# caf\xe9\n");
    let clean = scratch.sh("fifo-verdict --policy plain --print-policy").succeeds().stdout;
    for name in ["crlf", "utf16", "- <plain"] {
        scratch
            .sh(&format!("fifo-verdict --print-policy --policy {name}"))
            .succeeds()
            .prints(&clean);
    }
    scratch.sh("fifo-verdict --print-policy --policy latin1").fails(2, "line 2");
}

#[test]
fn the_printed_policy_is_the_merged_one_and_reads_back() {
    let scratch = Scratch::new();
    scratch.write("p.toml", POLICY);
    scratch.write("lax.toml", "default = 'ask'");
    scratch.sh(r#"fifo-verdict --preset edit --policy p.toml --policy lax.toml --deny "run:echo '\"' *" --print-policy > all.toml"#).succeeds();
    scratch
        .sh("fifo-verdict --policy all.toml --print-policy")
        .succeeds()
        .prints(&scratch.read("all.toml"));
    expect(&scratch, "--policy all.toml", "allow", &["run:ls > a", "run:cargo test"]);
    expect(&scratch, "--policy all.toml", "deny", &["run:echo '\"'", "run:cat .env", "run:make"]);
}

#[test]
fn a_file_merges_presets_and_the_files_that_it_includes() {
    let scratch = Scratch::new();
    scratch.write("etc/p.toml", "presets = ['edit']\ninclude = ['base/all.toml']");
    scratch.write(
        "etc/base/all.toml",
        "include = ['../p.toml', 'more.toml']\ndeny = ['write:docs/**']",
    );
    scratch.write("etc/base/more.toml", "allow = ['run:make *']");
    let flags = "--policy etc/p.toml";
    expect(&scratch, flags, "allow", &["run:make > a", "write:etc/base/docs/a"]);
    expect(
        &scratch,
        flags,
        "deny",
        &["write:docs/a", "write:.git/config", "write:etc/base/more.toml"],
    );
    scratch.write("etc/base/more.toml", "\nallow = ['make']");
    scratch
        .sh("fifo-verdict --policy etc/p.toml --print-policy")
        .fails(2, "more.toml: line 2: bad rule");
}

#[test]
fn the_printed_policy_keeps_every_setting_and_invents_no_default() {
    let scratch = Scratch::new();
    let text = "confine = true\nkeep-env = [\"NPM_TOKEN\"]\nallow = [\n  \"env:CI\",\n]\nask = []\ndeny = [\n  \
                { rule = \"read:**/.env*\", reason = \"No.\", except = [\"read:**/.env.example\"] },\n]\nhard-stop = []\n";
    for text in [text.to_owned(), format!("default = \"deny\"\n{text}")] {
        scratch.write("p.toml", &text);
        scratch.sh("fifo-verdict --policy p.toml --print-policy").succeeds().prints(&text);
    }
}

#[test]
fn an_exception_opens_only_what_it_surely_matches_and_only_in_its_own_rule() {
    let scratch = Scratch::new();
    scratch.write(
        "p.toml",
        r#"allow = ["run:*", "read:**", "write:**", "fetch:*", "tool:*"]
           ask = [{ rule = "run:git push *", except = ["run:git push origin feature/*"] }]
           deny = [
             { rule = "read:**/.env*", except = ["read:**/.env.example"] },
             "read:private/**",
             { rule = "write:docs/**", except = ["write:docs/api/**"] },
             { rule = "fetch:*.example.test", except = ["fetch:docs.example.test"] },
             { rule = "tool:mcp__db__*", except = ["tool:mcp__db__read"] },
             { rule = "env:LD_*", except = ["env:LD_DEBUG"] },
           ]"#,
    );
    scratch
        .sh("mkdir -p linked docs/api && touch .env && ln -s ../.env linked/.env.example")
        .succeeds();
    let allowed = [
        "read:.env.example",
        "run:cat app/.env.example",
        "run:rm -r docs/api",
        "run:git push origin feature/a",
        "fetch:https://docs.example.test",
        "tool:mcp__db__read",
        "run:LD_DEBUG=all ls",
    ];
    expect(&scratch, "--policy p.toml", "allow", &allowed);
    expect(
        &scratch,
        "--policy p.toml",
        "ask",
        &["run:git push origin main", "run:git push origin $b"],
    );
    let denied = [
        "read:.env.local",
        "read:linked/.env.example",
        "read:private/.env.example",
        "run:cat .env*",
        "run:rm -r docs",
        "fetch:https://www.example.test",
        "tool:mcp__db__drop",
        "tool:other",
        "run:LD_PRELOAD=x ls",
        "run:env LD_PRELOAD=x ls",
        "run:export LD_PRELOAD=x",
    ];
    expect(&scratch, "--policy p.toml", "deny", &denied);
}

#[test]
fn a_refusal_that_is_likely_to_miss_gets_a_warning() {
    let scratch = Scratch::new();
    scratch.write("docs/a", "");
    for (flags, better) in [
        ("--deny write:docs", "`write:docs/**`"),
        ("--deny 'run:git push'", "`run:git push *`"),
        ("--ask 'read:*.pem'", "`read:**/*.pem`"),
    ] {
        for form in ["--print-policy", "--allow run:ls --explain run:ls"] {
            let run = scratch.sh(&format!("fifo-verdict {flags} {form}")).exits(0);
            assert!(
                run.stderr.contains("warning") && run.stderr.contains(better),
                "{}",
                run.stderr
            );
        }
    }
    scratch.sh("fifo-verdict --preset edit --deny write:docs/a --deny write:docs/ --allow write:docs --print-policy").succeeds();
}

#[test]
fn flags_that_cannot_mean_anything_are_refused() {
    let scratch = Scratch::new();
    for (flags, cause) in [
        ("", "--response-fifo"),
        ("--log-file log", "--response-fifo"),
        ("--dry-run --explain run:ls", "cannot be used"),
        ("--response-fifo f -- true", "cannot be used"),
        ("--print-policy --explain run:ls", "cannot be used"),
        ("--print-policy -- true", "cannot be used"),
        ("--audit-file - -- true", "must be a file"),
        ("-- agent-pipe codex --skip-permissions", "never ask"),
        ("--preset all --dry-run", "read-only"),
        ("--policy missing --dry-run", "missing"),
        ("--policy - --dry-run", "stdin"),
        ("-C missing --dry-run", "not a directory"),
        ("--decider '' -- true", "empty"),
        ("--audit-file log --log-file ./log -- true", "two different files"),
        ("--audit-file no/such -- true", "cannot open"),
    ] {
        scratch.sh(&format!("fifo-verdict {flags}")).fails(2, cause);
    }
}

#[test]
fn a_dry_run_judges_each_request_and_fails_with_its_input() {
    let scratch = Scratch::new();
    let dry_run = |flags: &str, input: &str| {
        scratch.sh_with(&format!("fifo-verdict --allow run:ls --dry-run {flags}"), input)
    };
    let pretty = "{\n  \"type\": \"permission.requested\",\n  \"id\": 18446744073709551617,\n  \"command\": \"rm\"\n}";
    let log = [STARTED, &request("a", "run:ls"), pretty, FINISHED].join("\r\n");
    let run = dry_run("", &log).succeeds();
    assert!(run.stdout.starts_with(r#"{"id":"a","decision":"allow","#), "{}", run.stdout);
    assert!(
        run.stdout.contains(r#"{"id":18446744073709551617,"decision":"deny","#),
        "{}",
        run.stdout
    );
    dry_run("--fail-on-deny", &log).fails(4, "1 request was denied");
    dry_run("", "").fails(6, "empty");
    dry_run("--allow-empty", "").succeeds();
    dry_run("", &format!("{STARTED}\nnot json\n")).fails(6, "line 2");
    dry_run("", r#"{"type":"permission.requested"}"#).fails(6, "no id");
    dry_run("", r#"{"id":null,"error":{"code":"x","message":"m","source":"s","exit_code":124}}"#)
        .exits(124);
}

#[test]
fn a_dry_run_overlooks_no_request_among_the_events_that_it_passes_over() {
    let scratch = Scratch::new();
    let members = r#""id":"r","tool":"t","kind":"other"}"#;
    let dry_run = |line: &str| scratch.sh_with("fifo-verdict --dry-run", format!("{line}\n"));
    let escaped = format!(r#"{{"type":"permission\u002erequested",{members}"#);
    assert_eq!(dry_run(&escaped).succeeds().last_record()["id"], "r");
    dry_run(&format!(r#"{{"type":"text.delta","te{{"type":"permission.requested",{members}"#))
        .fails(6, "line 1");
    dry_run(r#"{"type":"text.delta","te"#).fails(6, "line 1");
}
