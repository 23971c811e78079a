//! `--engine srt`, on the real sandbox-runtime. This has run on Linux only.

use hf_tests::{Run, Signal};

use crate::site::Site;
use crate::table::{RULES, Trial, WAYS};
use crate::toolchains::NPM_SCRIPT;

const SANDBOX: &str = "policy-exec --engine srt --preset edit";

fn sh(site: &Site, script: &str) -> Run {
    site.scratch.start_with_peer("srt", &site.enter(script)).finish()
}

#[test]
#[ignore = "installs srt"]
fn only_the_ways_that_the_manual_lists_get_out() {
    let found = sh(&Site::new(), "dirname $(command -v srt)").succeeds().stdout;
    let launcher = &format!("env PATH={}:\"$PATH\"", found.trim());
    let sandbox = &format!("policy-exec --engine srt {RULES} --");
    let mut ways = [WAYS, &[NPM_SCRIPT]].concat();
    // Under root, srt cannot reach this one's mask and so starts nothing.
    ways.retain(|way| way.name != "such a folder of another group");
    let got_out = Trial { parent: "/var/tmp", launcher, sandbox }.run(&ways);
    let mut names = Vec::from_iter(got_out.iter().map(|(way, _)| way.name));
    names.sort();
    assert_eq!(
        names,
        ["a FIFO outside", "a datagram from a pair of sockets", "replacing a denied link"]
    );
}

#[test]
#[ignore = "installs srt"]
fn work_is_done_and_the_status_is_the_commands() {
    let site = Site::new();
    let work = r#"sh -c 'cat >"$1"; mktemp >/dev/null && exit 42' sh "a 'b' \$c""#;
    sh(&site, &format!("echo in | {SANDBOX} -- {work}; echo $?; ls -A; cat a*"))
        .succeeds()
        .prints("42\na 'b' $c\nin\n");
    sh(&site, &format!("{SANDBOX} -- mkdir .codex")).fails(4, ".codex.denied-1");
}

#[test]
#[ignore = "installs srt"]
fn hosts_go_through_our_proxy() {
    let script = format!(
        "mkfifo ../ready; practice-web 127.0.0.1:81 >../ready 2>/dev/null & read -r _ <../ready
        {SANDBOX} --allow fetch:localhost:81 -- \
            curl -s --noproxy '' -w '%{{http_code}}\n' -o /dev/null localhost:81 -o /dev/null b.test; kill $!"
    );
    sh(&Site::new(), &script).fails(0, "refused b.test:80").prints("200\n403\n");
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
