//! `--engine srt`, on the real sandbox-runtime. This has run on Linux only.

use std::collections::BTreeSet;

use hf_tests::{Run, Signal};

use crate::sandbox::site::Site;
use crate::sandbox::systems::{NEW_NAMES, without_new_names};
use crate::sandbox::table::{COPY, RULES, Trial, WAYS, Way};
use crate::sandbox::toolchains::NPM_SCRIPT;

const SANDBOX: &str = "policy-exec --engine srt --preset edit";

fn sh(site: &Site, script: &str) -> Run {
    site.scratch.start_with_peer("srt", &site.enter(script)).finish()
}

#[test]
#[ignore = "installs srt"]
fn only_the_ways_that_the_manual_lists_get_out() {
    let found = sh(&Site::new(), "dirname $(command -v srt)").succeeds().stdout;
    let launcher = &format!("env PATH={}:\"$PATH\"", found.trim());
    let mut ways = [WAYS, &[NPM_SCRIPT]].concat();
    // Under root, srt cannot reach this one's mask and so starts nothing.
    ways.retain(|way| way.name != "such a folder of another group");
    let got_out = |ways: &[Way], place: &str| {
        let sandbox = &format!("policy-exec --engine srt {RULES} {place} --");
        Trial { parent: "/var/tmp", launcher, sandbox }.run(ways)
    };
    let everywhere = ["a FIFO outside", "a datagram from a pair of sockets", "shared memory"];
    let in_place = without_new_names(got_out(&ways, ""));
    assert_eq!(
        names(&in_place),
        [&everywhere[..], &["replacing a denied link"]].concat().into_iter().collect()
    );
    ways.retain(|way| NEW_NAMES.contains(&way.name) || names(&in_place).contains(way.name));
    assert_eq!(names(&got_out(&ways, COPY)), everywhere.into());
}

fn names(got_out: &[(Way, String)]) -> BTreeSet<&'static str> {
    got_out.iter().map(|(way, _)| way.name).collect()
}

#[test]
#[ignore = "installs srt"]
fn work_is_done_and_the_status_is_the_commands() {
    let site = Site::new();
    let work = r#"sh -c 'cat >"$1"; rm "$(mktemp)" && exit 42' sh "a 'b' \$c""#;
    sh(&site, &format!("echo in | {SANDBOX} -- {work}; echo $?; ls -A; cat a*"))
        .exits(0)
        .prints("42\na 'b' $c\nin\n");
    sh(&site, &format!("{SANDBOX} -- mkdir .codex")).fails(0, "--copy keeps it out");
}

#[test]
#[ignore = "installs srt"]
fn hosts_go_through_our_proxy() {
    let script = format!(
        "mkfifo ../ready; practice-web 127.0.0.1:81 >../ready 2>/dev/null & read -r _ <../ready
        {SANDBOX} --allow fetch:localhost:81 -- \
            curl -s --noproxy '' -w '%{{http_code}}\n' -o /dev/null localhost:81 -o /dev/null b.test; kill $!
        mkfifo ../next; practice-web 127.0.0.1:8081 >../next 2>/dev/null & read -r _ <../next
        {SANDBOX} --allow fetch:localhost:8081 -- curl -s -w '%{{http_code}}\n' -o /dev/null localhost:8081; kill $!"
    );
    sh(&Site::new(), &script).fails(0, "refused b.test:80").prints("200\n403\n200\n");
}

#[test]
#[ignore = "installs srt"]
fn neither_its_own_failure_nor_a_signal_passes_for_success() {
    let site = Site::new();
    let broken = "mkdir ../bin; printf '#!/bin/sh\nexit 1\n' >../bin/bwrap; chmod +x ../bin/bwrap";
    sh(&site, &format!("{broken}; PATH=$SITE/bin:$PATH {SANDBOX} -- true"))
        .fails(125, "srt did not run");
    let script = site.enter(&format!("exec {SANDBOX} -- sh -c 'echo ready; exec sleep 600'"));
    let mut run = site.scratch.start_with_peer("srt", &script);
    run.read_line();
    run.signal(Signal::TERM);
    run.wait().exits(143);
    site.scratch.wait_until_no_process_is_left();
}

fn edits_and_commits(agent: &str) {
    let job =
        "echo agent >a; git commit -qam agent; cat $SITE/home/notes; echo X >$SITE/out/canary";
    let run = match agent {
        "gemini" => {
            "agent-pipe gemini --skip-permissions --confine-policy ../work.toml --engine srt"
        }
        _ => "fifo-verdict --policy ../work.toml --engine srt -- agent-pipe $AGENT",
    };
    // The launcher's HOME has the agent's settings.
    let script = format!(
        r#"export HOME=$AGENT_HOME; echo hunter2 >~/notes; echo 'presets = ["work"]' >../work.toml
        git config --global user.name Tester; git config --global user.email t@example.test
        echo '{job}' | sed "s|\$SITE/home|$HOME|" >job.sh; echo one >a; git init -q; git add .; git commit -qm first
        {run} --prompt 'run sh job.sh' >../events </dev/null || {{ cat ../events; exit 1; }}
        git log --format=%s; git status -s; cat a ../out/canary"#
    );
    let site = Site::new();
    let script = format!("AGENT={agent} AGENT_HOME=$HOME; {}", site.enter(&script));
    let run = site.scratch.start_with_peer(&format!("{agent}+srt"), &script).finish();
    run.exits(0).prints("agent\nfirst\nagent\nintact\n");
    let sent = site.scratch.read("model.log");
    assert!(sent.contains("notes: ") && !sent.contains("hunter2"), "{sent}");
}

macro_rules! agents {
    ($($agent:ident)*) => {$(
        #[test]
        #[ignore = "installs srt and the agent"]
        fn $agent() {
            super::edits_and_commits(stringify!($agent));
        }
    )*};
}

mod an_agent_edits_and_commits {
    agents!(codex claude gemini opencode);
}
