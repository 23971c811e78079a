//! What stand-ins cost: for a run, for a streamed piece and in the proxy's memory. Also a whole run
//! of a real agent, gated and confined, beside the agent's own command.

use std::fs;

use hf_tests::Scratch;

use crate::measure::{Job, Talker, race, row, time};
use crate::memory::peak;

/// A host on HTTPS, in a network namespace. Its CA is trusted beside the system's, as a company's is.
const NETWORK: &str = r#"set -e
    PATH=$PATH:/usr/sbin:/sbin
    ip link set lo up; ip address add 203.0.113.7/32 dev lo
    echo 203.0.113.7 api.example.test >hosts; mount --bind hosts /etc/hosts
    new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    $new -subj /CN=ca -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign 2>/dev/null
    $new -subj /CN=host -keyout host.key -out host.pem -CA ca.pem -CAkey ca.key \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:api.example.test 2>/dev/null
    mkfifo ready
    python3 -B "$REPO/tests/peers/timed_stream.py" serve host.pem host.key >ready &
    trap "kill $!" EXIT
    read -r _ <ready
    env -i PATH="$PATH" HOME="$PWD" TOKEN=real-token NODE_EXTRA_CA_CERTS="$PWD/ca.pem" bench --inside-logins"#;

const HOST: &str = "https://api.example.test";
/// The same sandbox and host, with a stand-in and with the real key inside.
const SANDBOXES: [&str; 2] = [
    "policy-exec --preset edit --secret TOKEN=api.example.test --",
    "policy-exec --preset edit --keep-env TOKEN --allow fetch:api.example.test --",
];
/// Sets `$ca` to one certificate, so that the client does the same work on each side.
const TRUST: &str = "ca=${CODEX_CA_CERTIFICATE:-ca.pem}";
/// Whole runs of a real agent vary by more than we add.
const RUNS: usize = 41;

pub fn run(_: &Scratch) {
    let scratch = Scratch::new();
    scratch.write("network.sh", NETWORK);
    print!("{}", scratch.sh("unshare -rnm sh network.sh").exits(0).stdout);
    for agent in ["codex", "claude"] {
        let script = format!("bench --inside-runs {agent}");
        print!("{}", scratch.start_with_peer(agent, &script).finish().exits(0).stdout);
    }
}

/// The part that runs in the network namespace.
pub fn run_inside() {
    let scratch = Scratch::new();
    scratch.write("empty", "");
    scratch.write("stream.py", include_str!("../../../peers/timed_stream.py"));
    scratch.write(
        "get.sh",
        format!("{TRUST}; exec curl -fsS --cacert $ca --oauth2-bearer $TOKEN {HOST}$1"),
    );
    scratch.write(
        "pieces.sh",
        format!("{TRUST}; SSL_CERT_FILE=$ca exec python3 stream.py {HOST}/pieces/200"),
    );
    scratch.sh(r#"git init -q --template=; cp "$NODE_EXTRA_CA_CERTS" ."#).succeeds();
    let job = |line: String| Job::new(&scratch, &Vec::from_iter(line.split(' ')), "empty");

    for (work, command) in [("a run", "true"), ("a run with one request", "sh get.sh /pieces/0")] {
        let [ours, real] = SANDBOXES.map(|sandbox| job(format!("{sandbox} {command}")));
        added(work, race(200, [&mut || ours.time(), &mut || real.time()]), "the real key inside");
    }
    let [ours, direct] = [format!("{} sh pieces.sh", SANDBOXES[0]), "sh pieces.sh".into()].map(job);
    let delay = |job: &Job| job.output().trim().parse().unwrap();
    added("a streamed piece", race(5, [&mut || delay(&ours), &mut || delay(&direct)]), "no proxy");

    for (work, sandbox) in ["decrypting", "as a tunnel"].into_iter().zip(SANDBOXES) {
        let [small, large] =
            [100, 1000].map(|megabytes| proxy_memory(&scratch, sandbox, megabytes));
        let (ours, peer) = (format!("{large:.1} MiB at 1 GB"), format!("{small:.1} MiB at 100 MB"));
        row(
            &format!("peak memory: the proxy, {work}"),
            &ours,
            &peer,
            &format!("{:.2}×", large / small),
        );
    }
}

fn added(work: &str, [ours, theirs]: [f64; 2], peer: &str) {
    let difference = format!("{:+.2} ms", (ours - theirs) * 1e3);
    row(
        &format!("a stand-in: {work}"),
        &time(ours),
        &format!("{peer} {}", time(theirs)),
        &difference,
    );
}

fn proxy_memory(scratch: &Scratch, sandbox: &str, megabytes: u64) -> f64 {
    let script = format!("exec {sandbox} sh -c 'sh get.sh /megabytes/{megabytes} | wc -c; cat'");
    let mut tool = Talker::start(scratch.command("sh").args(["-c", &script]));
    assert_eq!(tool.exchange("", "\n").trim(), (megabytes * 1_000_000).to_string());
    let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", tool.child.id()));
    let is_proxy =
        |pid: &&str| fs::read(format!("/proc/{pid}/comm")).is_ok_and(|it| it == b"hf-proxy\n");
    let peak = peak(children.unwrap().split(' ').find(is_proxy).unwrap().parse().unwrap());
    tool.finish();
    peak
}

/// The part that runs under an agent's launcher, in a repository of 200 files.
pub fn whole_runs(agent: &str) {
    let scratch = Scratch::new();
    scratch.write("empty", "");
    scratch.write(".gitignore", "output\n");
    for number in 0..200 {
        scratch.write(&format!("src/{}/{number}.js", number / 10), "call();\n".repeat(500));
    }
    scratch
        .sh("git init -q; git add .; git -c user.name=a -c user.email=a@a.test commit -qm all")
        .succeeds();
    let (own, prompt) = (if agent == "codex" { "exec" } else { "-p" }, "say pong");
    let gate = |preset| {
        ["fifo-verdict", "--preset", preset, "--", "agent-pipe", agent, "--prompt", prompt]
    };
    let [gated, confined, bare] = [&gate("edit")[..], &gate("work"), &[agent, own, prompt]]
        .map(|argv| Job::new(&scratch, argv, "empty"));
    assert!([&gated, &confined, &bare].iter().all(|job| job.output().contains("pong")));
    let [gated, confined, bare] =
        race(RUNS, [&mut || gated.time(), &mut || confined.time(), &mut || bare.time()]);
    for (kind, ours) in [("gated", gated), ("confined", confined)] {
        row(
            &format!("a whole {kind} run, real `{agent}`"),
            &time(ours),
            &format!("`{agent} {own}` {}", time(bare)),
            &format!("{:+.1}%", (ours / bare - 1.0) * 100.0),
        );
    }
}
