//! Denied paths that appear during a run.

use crate::policy_exec::site::{Site, as_ordinary_user, has_sandbox, public_tools, quote};

#[test]
fn each_is_renamed_over_nothing_and_named() {
    if !has_sandbox() {
        return;
    }
    let site = Site::new();
    let script = "echo old >.mcp.json.denied-1
        policy-exec --preset edit -- sh -c 'echo new >.mcp.json; mkdir -p a/.claude/x; touch a/ok'";
    let run = site.sh(script).fails(4, "ws/.mcp.json is now .mcp.json.denied-2");
    run.fails(4, "ws/a/.claude is now .claude.denied-1");
    site.sh("cat .mcp.json.*; ls -A a").prints("old\nnew\n.claude.denied-1\nok\n");
}

#[test]
fn nothing_is_made_for_a_name_that_is_missing() {
    if has_sandbox() {
        let script = "policy-exec --preset edit --deny write:a/b --deny read:c -- ls -A; ls -A . ~";
        let site = Site::new();
        site.sh(script).succeeds().prints(&format!(".:\n\n{}:\n", site.path("home").display()));
    }
}

#[test]
fn a_new_link_is_renamed_and_not_what_it_leads_to() {
    if !has_sandbox() {
        return;
    }
    let script = "mkdir -p src x/hooks
        policy-exec --preset edit -- sh -c 'ln -s src .claude; ln -s x .github; ln -s none .codex'
        echo $?; ls -A . x";
    let listing =
        "4\n.:\n.claude.denied-1\n.codex.denied-1\n.github.denied-1\nsrc\nx\n\nx:\nhooks\n";
    Site::new().sh(script).prints(listing);
}

#[test]
fn so_is_one_that_leads_elsewhere_for_the_search() {
    if has_sandbox() {
        let script = "cd ..; policy-exec --preset edit -C ws -- \
            sh -c 'mkdir -p ws/x/hooks; ln -s /proc/self/cwd/x ws/.github'";
        Site::new().sh(script).fails(4, ".github.denied-1");
    }
}

#[test]
fn what_an_old_link_comes_to_lead_to_is_renamed() {
    if has_sandbox() {
        let script = "ln -s servers .mcp.json; policy-exec --preset edit -- touch servers";
        Site::new().sh(script).fails(4, "ws/servers is now servers.denied-1");
    }
}

#[test]
fn the_search_follows_a_failure_and_a_signal_too() {
    if !has_sandbox() {
        return;
    }
    let site = Site::new();
    site.sh("policy-exec --preset edit -- sh -c 'touch .mcp.json; exit 9'").fails(4, "denied-1");
    let mut run = site.start(
        "exec policy-exec --preset edit -- sh -c 'touch .mcp.json; echo made; exec sleep 600'",
    );
    run.read_line();
    run.signal(hf_tests::Signal::TERM);
    run.wait().fails(4, "denied-2");
}

#[test]
fn a_search_that_cannot_finish_is_no_success() {
    if !has_sandbox() {
        return;
    }
    let tools = public_tools();
    let confined = |attempt: &str| {
        let site = Site::new();
        let tool = tools.path("ws/policy-exec");
        let script = format!(
            "{} --preset edit -- sh -c '{attempt}'; s=$?; chmod 700 a; exit $s",
            tool.display()
        );
        site.scratch.sh(&format!("{} sh -c {}", as_ordinary_user(), quote(&site.enter(&script))))
    };
    confined("mkdir -p a/.claude; chmod 0 a").fails(125, "cannot search");
    confined("mkdir -p a/.claude; chmod 500 a").fails(4, "a/.claude is now");
    let too_deep =
        r#"mkdir a; perl -e "mkdir q(b) x 200 and chdir q(b) x 200 for 1..30; mkdir q(.claude)""#;
    confined(too_deep).fails(125, "cannot search");
}

#[test]
fn a_name_that_is_not_utf8_is_searched_like_any_other() {
    if has_sandbox() {
        let script = r#"odd=$(printf 'a\377'); mkdir -p $odd/.git
            policy-exec --preset edit -- touch $odd/.git/x $odd/.mcp.json"#;
        Site::new().sh(script).fails(4, "Read-only file system").fails(4, ".mcp.json.denied-1");
    }
}
