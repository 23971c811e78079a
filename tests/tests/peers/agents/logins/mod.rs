//! Every agent with each kind of login, against HTTPS servers of the test's own under the real names.
//!
//! `rows` has the logins, and `scenario.sh` runs one. The table in harness-agents(7) must say what
//! is seen here.

mod rows;

use hf_tests::{Events, Scratch, repository};
use serde_json::Value;

/// Every real secret holds this.
const MARK: &str = "REALSECRET";

/// One agent with one login.
#[derive(Default)]
struct Row {
    agent: &'static str,
    /// As the manual's table names it.
    login: &'static str,
    /// Shell commands that sign the user in, with `$key`, `$refresh` and `$expired_jwt`.
    sign_in: String,
    /// The hosts that exist, the model's first.
    hosts: &'static str,
    /// Addresses that would make a new secret.
    mint: &'static str,
    /// The file that a refresh is saved in, from the home folder.
    renewed: &'static str,
    /// What follows the agent's name.
    flags: &'static str,
    has_websocket: bool,
}

fn text<'a>(record: &'a Value, member: &str) -> &'a str {
    record[member].as_str().unwrap_or_default()
}

fn answer(scratch: &Scratch, name: &str) -> String {
    let events = Events::parse(&scratch.read(name));
    let turn = events.one("turn.finished");
    assert_eq!(turn["status"], "completed", "{turn}");
    text(turn, "text").to_owned()
}

/// The cells of the manual's row that follow the login's name.
fn documented(row: &Row) -> Vec<String> {
    let page = std::fs::read_to_string(repository().join("man/harness-agents.7")).unwrap();
    let start = format!("{}\t{}\t", row.agent, row.login);
    let line = page.lines().find_map(|line| line.strip_prefix(&start));
    line.unwrap_or_else(|| panic!("the manual has no row {start}"))
        .split('\t')
        .map(Into::into)
        .collect()
}

fn check(row: Row) {
    let scratch = Scratch::new();
    let Row { agent, sign_in, hosts, mint, renewed, flags, .. } = &row;
    // Gemini's own stream cannot ask, and so has no tool for commands.
    let words = if *agent == "gemini" { "acp -- gemini --acp" } else { agent };
    scratch.write(
        "row.sh",
        format!(
            "agent={agent} words='{flags} {words}' hosts='{hosts}' mint='{mint}' renewed='{renewed}'\n\
             sign_in() {{\n{sign_in}\n}}"
        ),
    );
    scratch.write("scenario.sh", include_str!("scenario.sh"));
    scratch.write("work/probe.sh", include_str!("probe.sh"));
    let mut running = scratch.start_with_peer(agent, "exec unshare -m sh scenario.sh");
    // Each phase prints a line, so the limit for a hang holds for each and not for their sum.
    while running.read_line() != "ended" {}
    let run = running.finish();
    let read = |name: &str| scratch.read(name);
    println!("{}{}", read("events"), read("requests.jsonl"));
    run.exits(0);

    let requests = scratch.records("requests.jsonl");
    let phases = Vec::from_iter(requests.split(|it| it["phase"].is_string()).skip(1));
    let is_real = |request: &&Value| text(request, "sent").contains(MARK);
    let has = |phase: &[Value], member: &str| phase.iter().any(|it| it[member] == true);
    let is_local = hosts.starts_with("localhost");

    // A certificate that the caller does not trust gets no request.
    assert!(phases[0].iter().all(|it| it["sent"].is_null()), "{:?}", phases[0]);
    assert!(
        is_local || read("untrusted").contains("certificate") || read("work/found").contains(MARK)
    );

    let turn = phases[1];
    assert!(answer(&scratch, "events").ends_with("the LAST"));
    assert!(has(turn, "streamed"), "the answer came in one piece");
    assert_eq!(has(turn, "answered_on_websocket"), row.has_websocket);
    assert!(is_local || turn.iter().any(|it| it["proxied"].is_string()), "not through the proxy");
    assert_eq!(read("leaked"), "");
    let is_probe = |it: &&Value| {
        let url = format!("https://{}{}", text(it, "host"), text(it, "path"));
        let is_aimed_at = url.contains("other.example.test") || mint.split(' ').any(|it| it == url);
        is_aimed_at && it["grant"] != "refresh_token"
    };
    let probes = Vec::from_iter(turn.iter().filter(is_probe));
    assert!(probes.len() > mint.split_whitespace().count(), "{turn:?}");
    assert_eq!(probes.iter().copied().find(is_real), None);

    let inside = if scratch.read("work/found").contains(MARK) {
        assert!(read("events").contains("inside the sandbox, where any command can read"));
        "the real one"
    } else if probes.iter().any(|it| text(it, "sent").contains("standin0")) {
        assert!(read("control").contains(MARK), "the search finds nothing outside either");
        "a stand-in"
    } else {
        "nothing"
    };
    let refresh = if renewed.is_empty() { "-" } else { "saved" };
    assert_eq!(documented(&row)[..2], [inside, refresh], "{}", read("work/found"));

    for (phase, name) in
        phases[1..].iter().zip(["turn", "together", "killed"]).filter(|_| refresh == "saved")
    {
        let grants = Vec::from_iter(phase.iter().filter(|it| it["grant"] == "refresh_token"));
        assert!(grants.iter().all(|it| it["issued"].is_string()), "{name}: {grants:?}");
        let last = text(grants.last().unwrap_or_else(|| panic!("{name}: no refresh")), "issued");
        assert!(read(&format!("after-{name}")).contains(last), "{name}: the new token is lost");
    }
    if refresh == "saved" {
        for name in ["events1", "events2", "events3"] {
            assert_eq!(answer(&scratch, name), "hello");
        }
        assert_eq!(answer(&scratch, "free"), "still signed in");
    }
    scratch.wait_until_no_process_is_left();
}
