//! The start of `policy-exec` in a home folder that has every toolchain, with settings and caches.

use std::path::Path;
use std::process::Command;

use hf_tests::{Project, Scratch};

use crate::measure::{race, seconds, speed_row};

/// Installs the programs of the table of work, and prints the `PATH` that has them.
const INSTALL: &str = r#"set -e; . "$REPO/tests/toolchains/home.sh"
    peers=$PATH PATH=/usr/bin:/bin REGISTRY=http://registry.test
    for toolchain in git rust node python go maven; do "install_$toolchain" "$peers"; done
    cd; mkdir -p .cargo/registry .npm/_cacache .local/share/pnpm/store .cache/yarn .cache/pip/wheels \
        .cache/uv go/pkg/mod .cache/go-build .m2/repository
    echo "$PATH""#;

const BUBBLEWRAP: &str = "--unshare-all --die-with-parent --cap-drop ALL --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp";

pub fn run(_: &Scratch) {
    let project = Project::new();
    let (home, workspace) = (project.home(), project.path(""));
    let rust = Path::new(env!("CARGO")).ancestors().nth(2).unwrap();
    let install = format!("HOME='{}' RUST='{}'\n{INSTALL}", home.display(), rust.display());
    let path = project.scratch.start_with_peer("toolchains", &install).finish().exits(0).stdout;
    let command = |program: &str| {
        let found = project.sh(&format!("command -v {program}")).succeeds().stdout;
        let mut command = Command::new(found.trim());
        command.env_clear().env("HOME", &home).env("PATH", path.trim()).current_dir(&workspace);
        command
    };

    let plan = command("policy-exec").args(["--preset", "work", "--print-plan"]).output().unwrap();
    let plan: serde_json::Value = serde_json::from_slice(&plan.stdout).unwrap();
    let in_home = |member: &str| {
        let paths =
            plan[member].as_array().unwrap().iter().map(|it| Path::new(it.as_str().unwrap()));
        Vec::from_iter(paths.filter(|it| it.starts_with(&home) && *it != home))
    };
    assert!(in_home("scratch").len() >= 9 && in_home("read_only").len() >= 6, "{plan}");

    let [mut bare, mut alike] = [(); 2].map(|()| command("bwrap"));
    bare.args(BUBBLEWRAP.split(' '));
    alike.args(BUBBLEWRAP.split(' ')).arg("--tmpfs").arg(&home);
    for install in in_home("read_only") {
        alike.arg("--ro-bind").args([install, install]);
    }
    for cache in in_home("scratch") {
        alike.arg("--overlay-src").arg(cache).arg("--tmp-overlay").arg(cache);
    }
    for peer in [&mut bare, &mut alike] {
        peer.arg("--bind").args([&workspace, &workspace]).arg("true");
    }
    let mut ours = command("policy-exec");
    ours.args(["--preset", "work", "--", "true"]);

    let time = |command: &mut Command| seconds(|| assert!(command.status().unwrap().success()));
    for (place, setup) in [("a plain folder", "true"), ("a repository", "git init -q --template=")]
    {
        project.sh(setup).succeeds();
        let [own, with_mounts, without] =
            race(100, [&mut || time(&mut ours), &mut || time(&mut alike), &mut || time(&mut bare)]);
        let work =
            format!("start to exit, with 9 package caches: `policy-exec --preset work` in {place}");
        speed_row(&work, [own, with_mounts], "bubblewrap, same mounts in memory");
        speed_row(&work, [own, without], "bubblewrap, no toolchain mounts");
    }
}
