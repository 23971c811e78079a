//! `policy-exec`: its start beside other sandboxes, its search beside `find`, and its proxy's memory.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use hf_tests::Scratch;

use crate::measure::{Job, Talker, race, row, speed_row};
use crate::memory::peak;

const SANDBOX: [&str; 3] = ["policy-exec", "--preset", "edit"];

/// The same namespaces and the same writable folder, with no Landlock, masks or proxy.
const BUBBLEWRAP: &str = "bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc \
                          --tmpfs /tmp --bind . DIR --cap-drop ALL true";

const SRT_SETTINGS: &str = r#"{"network": {"allowedDomains": [], "deniedDomains": []},
    "filesystem": {"allowWrite": ["."], "denyWrite": [], "denyRead": []}}"#;

pub fn run(_: &Scratch) {
    // The whole workspace is searched, so the other groups' files must not be in it.
    let workspace = || {
        let scratch = Scratch::new();
        scratch.write("empty", "");
        scratch.sh("git init -q --template=").succeeds();
        scratch
    };
    starts(&workspace());
    for files in [20_000, 200_000] {
        searches(&workspace(), files);
    }
    proxy_memory(&workspace());
}

fn starts(scratch: &Scratch) {
    let ours = Job::new(scratch, &[&SANDBOX[..], &["--", "true"]].concat(), "empty");
    let words = BUBBLEWRAP.replace("DIR", scratch.root().to_str().unwrap());
    let bubblewrap = Job::new(scratch, &Vec::from_iter(words.split(' ')), "empty");
    let work = "start to exit: `policy-exec --preset edit -- true`";
    speed_row(work, race(300, [&mut || ours.time(), &mut || bubblewrap.time()]), "bubblewrap");

    scratch.write("srt.json", SRT_SETTINGS);
    let program = scratch.start_with_peer("srt", "command -v srt").finish().succeeds().stdout;
    let srt = Job::new(scratch, &[program.trim(), "--settings", "srt.json", "--", "true"], "empty");
    speed_row(work, race(15, [&mut || ours.time(), &mut || srt.time()]), "`srt`");
}

/// A run has two passes. The start of the sandbox is counted against them too.
fn searches(scratch: &Scratch, files: usize) {
    for number in 0..files {
        let folder = scratch.path(&format!("package-{}/module-{}", number / 1000, number / 10));
        if number % 10 == 0 {
            fs::create_dir_all(&folder).unwrap();
        }
        fs::write(folder.join(format!("file-{number}.js")), "").unwrap();
    }
    scratch.write("package-7/module-777/.env", "");
    let rules = [&SANDBOX[..], &["--deny", "read:**/.env"]].concat();
    let plan = Job::new(scratch, &[&rules[..], &["--print-plan"]].concat(), "empty");
    let ours = Job::new(scratch, &[&rules[..], &["--", "true"]].concat(), "empty");
    let find = Job::new(scratch, &["find", ".", "-name", ".env"], "empty");
    assert!([&plan, &find].iter().all(|job| job.output().contains("module-777/.env")));
    let times = race(9, [&mut || ours.time() / 2.0, &mut || find.time()]);
    speed_row(&format!("`policy-exec`: one search of {files} files"), times, "`find -name`");
}

fn proxy_memory(scratch: &Scratch) {
    let mut server = scratch.command("practice-web");
    let mut server =
        server.arg("127.0.0.1:0").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let [small, large] = [100_000_000_u64, 1_000_000_000].map(|bytes| {
        let download =
            format!("read go; curl -s --noproxy '' localhost:{port}/bytes/{bytes} | wc -c; cat");
        let rule = format!("fetch:localhost:{port}");
        let mut tool = Talker::start(
            scratch.command("policy-exec").args(["--allow", &rule, "--", "sh", "-c", &download]),
        );
        assert_eq!(tool.exchange("\n", "\n").trim(), bytes.to_string());
        let peak = peak(tool.child.id());
        tool.finish();
        peak
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    let (ours, peer) = (format!("{large:.1} MiB at 1 GB"), format!("{small:.1} MiB at 100 MB"));
    row("peak memory: the proxy of `policy-exec`", &ours, &peer, &format!("{:.2}×", large / small));
}
