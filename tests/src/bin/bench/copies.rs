//! Private copies beside `git worktree add`, and a start in place beside a search of everything.

use std::fs;

use hf_tests::Project;

use crate::measure::{Talker, race, row, seconds, speed_row, time};
use crate::memory::peak;

/// One turn that changes nothing: the copy is made, searched for changes and given back.
const RUN: &str = "policy-exec --preset work --copy bench -- true && work-copy drop bench";

pub fn run(_: &hf_tests::Scratch) {
    let sources = std::env::var("BENCH_FILES").map_or(20_000, |count| count.parse().unwrap());
    let [small, large] = [sources / 10, sources].map(project);
    let time_of = |project: &Project, before: &str, script: &str| {
        project.sh(before).exits(0);
        seconds(|| drop(project.sh(script).exits(0)))
    };
    let first = |project| time_of(project, "rm -rf ~/.local/state", RUN);
    let later = |project| time_of(project, RUN, RUN);
    let worktree = || {
        time_of(&large, "rm -rf ~/tree; git worktree prune", "git worktree add -q --detach ~/tree")
    };
    let [first_large, later_large, peer, first_small, later_small] = race(
        5,
        [
            &mut || first(&large),
            &mut || later(&large),
            &mut || worktree(),
            &mut || first(&small),
            &mut || later(&small),
        ],
    );
    let size = format!("{sources} sources beside {} ignored files", sources * 5);
    for (run, ours, at_a_tenth) in
        [("first", first_large, first_small), ("later", later_large, later_small)]
    {
        speed_row(&format!("a {run} run in a copy: {size}"), [ours, peer], "`git worktree add`");
        let ratio = format!("{:.1}× for 10×", ours / at_a_tenth);
        row(
            &format!("growth: a {run} run in a copy"),
            &time(ours),
            &format!("a tenth of the files {}", time(at_a_tenth)),
            &ratio,
        );
    }

    let [few, many] = [&small, &large].map(memory);
    let each = (many - few) * f64::from(1 << 20) / (sources - sources / 10) as f64;
    row(
        "peak memory: a run in a copy",
        &format!("{many:.1} MiB"),
        &format!("a tenth of the files {few:.1} MiB"),
        &format!("{each:.0} bytes a source file"),
    );

    let mut in_place = || time_of(&large, ":", "policy-exec --preset work -- true");
    let times = race(
        9,
        [&mut in_place, &mut || time_of(&large, ":", "find . -name .env; find . -name .mcp.json")],
    );
    speed_row(&format!("a run in place: {size}"), times, "two searches of it by `find`");
}

/// Sources of 8 kB, ten to a folder, and five times as many files in `node_modules`.
pub fn project(sources: usize) -> Project {
    let project = Project::new();
    for (top, count, lines) in [("src", sources, 400), ("node_modules", sources * 5, 40)] {
        for number in 0..count {
            let folder =
                project.path(&format!("{top}/package-{}/module-{}", number / 1000, number / 10));
            if number % 10 == 0 {
                fs::create_dir_all(&folder).unwrap();
            }
            let text: String =
                (0..lines).map(|line| format!("call({number:06}, {line:04});\n")).collect();
            fs::write(folder.join(format!("file-{number}.js")), text).unwrap();
        }
    }
    project.sh("echo node_modules > .gitignore; git init -q; git add .; git -c gc.auto=0 commit -qm all; git gc -q").exits(0);
    project
}

/// Of a later run, which holds both the old record of the files and the new survey.
fn memory(project: &Project) -> f64 {
    let mut command = project.scratch.command("policy-exec");
    command.current_dir(project.path("")).env("HOME", project.home()).env_remove("XDG_STATE_HOME");
    let mut tool =
        Talker::start(command.args(["--preset", "work", "--copy", "bench", "--", "cat"]));
    tool.exchange("ready\n", "ready");
    let peak = peak(tool.child.id());
    tool.finish();
    project.sh("work-copy drop bench").exits(0);
    peak
}
