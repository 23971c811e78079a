//! `policy-exec`: its start beside other sandboxes, and its search beside `find`.

use std::fs;

use hf_tests::Scratch;

use crate::measure::{Job, race, speed_row};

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
