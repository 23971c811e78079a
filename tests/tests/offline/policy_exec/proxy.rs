//! The proxy. Each test has a network namespace with only a loopback, and a hosts file of its own.

use hf_tests::{Run, machine_has};

use crate::policy_exec::site::{Site, has_sandbox, quote};

/// 203.0.113.0/24 is reserved for examples, and counts as public. All of these are local here.
const NETWORK: &str = r#"
    PATH=$PATH:/usr/sbin:/sbin
    ip link set lo up; ip address add 203.0.113.7/32 dev lo; ip address add 10.0.0.7/32 dev lo
    printf '%s\n' '203.0.113.7 a.test b.test' '127.0.0.1 localhost loop.test' '10.0.0.7 lan.test' >../hosts
    mount --bind ../hosts /etc/hosts
    unset http_proxy https_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
    mkfifo ../ready; practice-web 0.0.0.0:80 0.0.0.0:81 >../ready 2>../requests & trap "kill $!" EXIT
    read -r _ <../ready"#;

/// Runs `inside` with bash under `rules`. The result has the server's requests after its output.
fn confined(rules: &str, inside: &str) -> Option<Run> {
    let tools = "PATH=$PATH:/usr/sbin:/sbin; command -v ip && command -v curl && command -v bash";
    (has_sandbox() && machine_has("ip, curl and bash", tools)).then(|| {
        let inside = quote(&format!("PROXY=/dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}}; {inside}"));
        let script = format!("{NETWORK}\npolicy-exec {rules} -- bash -c {inside}; sort ../requests | uniq -c | tr -s ' '");
        Site::new().sh(&format!("unshare -rnm sh -c {}", quote(&script))).exits(0)
    })
}

/// Prints the status of a plain request and of a tunnel for each address.
fn statuses(addresses: &str) -> String {
    format!(
        "for at in {addresses}; do
             curl -so /dev/null --noproxy '' -w '%{{http_code}} ' http://$at/
             curl -pso /dev/null --noproxy '' -w '%{{http_connect}},' http://$at/
         done; echo"
    )
}

#[test]
fn only_an_allowed_host_is_reached_and_another_is_told_once() {
    let Some(run) =
        confined("--allow fetch:a.test --ask fetch:b.test", &statuses("a.test b.test b.test:81"))
    else {
        return;
    };
    assert_eq!(
        run.stderr,
        "policy-exec: refused b.test:80; --allow 'fetch:b.test' would open it\n"
    );
    run.prints("200 200,403 403,403 403,\n 2 GET / a.test\n");
}

#[test]
fn a_rule_can_name_a_port_and_a_deny_rule_wins() {
    let rules = "--allow 'fetch:*.test:81' --deny fetch:b.test";
    let Some(run) = confined(rules, &statuses("a.test:81 a.test b.test:81")) else { return };
    run.fails(0, "the rule fetch:b.test denies")
        .prints("200 200,403 403,403 403,\n 2 GET / a.test:81\n");
}

#[test]
fn a_wildcard_opens_no_name_that_leads_inward() {
    let addresses = statuses("a.test loop.test lan.test 10.0.0.7 localhost 127.0.0.1 0.0.0.0");
    let Some(run) = confined("--allow 'fetch:*'", &addresses) else { return };
    let run = run.fails(0, "refused loop.test:80, which leads to 127.0.0.1");
    run.prints(&format!("200 200,{}\n 2 GET / a.test\n", "403 403,".repeat(6)));
    let Some(run) = confined("--allow fetch:lan.test", &statuses("lan.test")) else { return };
    run.prints("200 200,\n 2 GET / lan.test\n");
}

#[test]
fn one_port_of_the_real_loopback_opens_with_or_without_the_proxy() {
    let direct = "for at in localhost:81 127.0.0.1:81 localhost; do curl -so /dev/null -w '%{http_code},' $at; done";
    let inside = format!("{direct}; {}", statuses("localhost:81 localhost"));
    let Some(run) = confined("--allow fetch:localhost:81", &inside) else { return };
    let run = run.fails(0, "--allow 'fetch:localhost:80' would open it");
    run.prints("200,200,000,200 200,403 403,\n 1 GET / 127.0.0.1:81\n 3 GET / localhost:81\n");
}

#[test]
fn there_is_no_way_round_the_proxy_but_the_hosts_network() {
    let inside = "curl -so /dev/null --noproxy '*' -w '%{http_code}\n' a.test";
    let Some(run) = confined("--allow fetch:a.test", inside) else { return };
    run.prints("000\n");
    let Some(run) = confined("--network host", inside) else { return };
    run.prints("200\n 1 GET / a.test\n");
}

#[test]
fn a_host_that_does_not_answer_is_a_bad_gateway() {
    let Some(run) = confined("--allow fetch:a.test", "curl -s a.test:82") else { return };
    assert!(run.stdout.starts_with("cannot reach a.test:82: Connection refused"), "{run:?}");
}

#[test]
fn large_bodies_pass_whole_in_both_directions() {
    let inside = "curl -s a.test/bytes/200000000 | wc -c
        head -c 20000000 /dev/zero | curl -ps --data-binary @- a.test/count";
    let Some(run) = confined("--allow fetch:a.test", inside) else { return };
    run.succeeds()
        .prints("200000000\n20000000\n 1 GET /bytes/200000000 a.test\n 1 POST /count a.test\n");
}

#[test]
fn many_connections_and_stalled_clients_hold_up_no_other() {
    let inside = r#"exec {mute}<>$PROXY {half}<>$PROXY {deaf}<>$PROXY
        printf 'GET http://a.te' >&$half
        printf 'GET http://a.test/bytes/9000000000 HTTP/1.1\r\n\r\n' >&$deaf; read -r <&$deaf
        for i in {1..300}; do exec {fd}<>$PROXY; open+=($fd); printf 'CONNECT a.test:80 HTTP/1.1\r\n\r\n' >&$fd; done
        for fd in ${open[@]}; do read -r <&$fd; read -r <&$fd; done
        for fd in ${open[@]}; do printf 'GET / HTTP/1.1\r\nHost: many\r\n\r\n' >&$fd; read -r line <&$fd; echo $line; done | uniq -c"#;
    let Some(run) = confined("--allow fetch:a.test", inside) else { return };
    run.succeeds()
        .prints("    300 HTTP/1.1 200 OK\r\n 300 GET / many\n 1 GET /bytes/9000000000 a.test\n");
}

#[test]
fn an_endless_request_head_is_refused() {
    let inside = r#"exec 3<>$PROXY
        { printf 'GET http://a.test/ HTTP/1.1\r\nX: '; tr '\0' x </dev/zero; } >&3 2>/dev/null &
        grep -om 1 "^HTTP/1.1 431" <&3"#;
    let Some(run) = confined("--allow fetch:a.test", inside) else { return };
    run.prints("HTTP/1.1 431\n");
}
