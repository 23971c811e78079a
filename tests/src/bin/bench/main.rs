//! Runs each tool beside its peer, and prints the ratios as a Markdown table.
//!
//!     bench [GROUP]...
//!
//! `make bench` builds it and provides the peers. It needs Linux. Every timed
//! command must succeed, and where the two sides compute something, they must agree.

mod agents;
mod copies;
mod growth;
mod hooks;
mod inputs;
mod logins;
mod measure;
mod memory;
mod requests;
mod sandbox;
mod servers;
mod sessions;
mod starts;
mod streams;
mod systems;
mod tasks;
mod toolchains;
mod verdicts;

use hf_tests::Scratch;

type Group = (&'static str, fn(&Scratch));

const GROUPS: &[Group] = &[
    ("tasks", tasks::run),
    ("agents", agents::run),
    ("sandbox", sandbox::run),
    ("toolchains", toolchains::run),
    ("systems", systems::run),
    ("copies", copies::run),
    ("logins", logins::run),
    ("hooks", hooks::run),
    ("sessions", sessions::run),
    ("servers", servers::run),
    ("starts", starts::run),
    ("requests", requests::run),
    ("verdicts", verdicts::run),
    ("streams", streams::run),
    ("memory", memory::run),
    ("growth", growth::run),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--serve"] => requests::serve(),
        ["--inside-systems"] => systems::serve(),
        ["--inside-servers"] => servers::run_inside(),
        ["--inside-sessions"] => sessions::run_inside(),
        ["--inside-logins"] => logins::run_inside(),
        ["--inside-runs", agent] => logins::whole_runs(agent),
        ["--inside-tasks", agent] => tasks::run_inside(agent),
        ["--inside", peer] => agents::run_inside(peer),
        ref wanted => {
            let is_known = |name: &&str| GROUPS.iter().any(|(group, _)| group == name);
            assert!(wanted.iter().all(is_known), "unknown group in {wanted:?}");
            let scratch = Scratch::new();
            let jq = scratch.sh("jq --version").stdout;
            assert!(jq.starts_with("jq-1.8"), "the peer is jq 1.8, and PATH has {jq:?}");
            println!("| Work | Ours | Peer | Ratio |\n| --- | --- | --- | --- |");
            for (_, run) in
                GROUPS.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name))
            {
                run(&scratch);
            }
        }
    }
}
