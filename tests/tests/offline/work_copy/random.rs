//! Random work, done once in a copy that is then applied, and once with no sandbox.

use hf_tests::{Dice, can_confine};

use crate::work_copy::{Place, STATE};

/// As the shell spells them.
const NAMES: [&str; 12] = [
    "a",
    "b",
    "d",
    "d/a",
    "d/e",
    "d/e/f",
    "d.x",
    "'two words'",
    "./-dash",
    "'d/\"q*\\'",
    "\"$(printf 'new\\nline')\"",
    "\"$(printf 'caf\\351')\"",
];

/// `put PATH` makes room for a file, and dates are fixed so that commits have the same ids.
const PRELUDE: &str = r#"set +e; exec 2>/dev/null >/dev/null
    export GIT_AUTHOR_DATE='2020-01-01 00:00 +0000' GIT_COMMITTER_DATE='2020-01-01 00:00 +0000' GIT_EDITOR=:
    put() { p=$(dirname "$1"); for q in "$(dirname "$p")" "$p"; do [ -d "$q" ] && [ ! -L "$q" ] || { rm -f "$q"; mkdir "$q"; }; done; rm -rf "$1"; }
"#;

fn step(dice: &mut Dice) -> String {
    let (path, other, number) = (dice.pick(&NAMES), dice.pick(&NAMES), dice.within(0..1000));
    let branch = dice.pick(&["main", "one", "two", "two/deep"]);
    match dice.within(0..30) {
        0..=4 => format!("put {path}; echo {number} > {path}"),
        5..=6 => format!("[ -f {path} ] && [ ! -L {path} ] && echo {number} >> {path}"),
        7 => format!("put {path}; printf '\\0\\377{number}\\r\\n' > {path}"),
        8 => format!("put {path}; seq {number} 200000 > {path}"),
        9 => format!("put {path}; : > {path}; chmod {} {path}", dice.pick(&["755", "600", "444"])),
        10 => format!("[ -L {path} ] || chmod {} {path}", dice.pick(&["755", "700", "750"])),
        11 => format!("put {path}; ln -s target{number} {path}"),
        12 => format!("put {path}; mkdir {path}"),
        13 => format!("rm -rf {path}"),
        14 => format!("put {other}; mv {path} {other}"),
        15 => format!("git add -A {path}"),
        16 => format!("git add -N {path}"),
        17..=19 => format!("git add -A; git commit -m {number}"),
        20 => format!("git switch -c {branch} || git switch {branch}"),
        21 => format!("git branch -D {branch}"),
        22 => format!("git tag -f {} t{}", dice.pick(&["", "-am note"]), number % 2),
        23 => format!("git stash {}", dice.pick(&["", "-u"])),
        24 => format!("git stash {}", dice.pick(&["pop", "drop"])),
        25 => format!("git reset {} HEAD~", dice.pick(&["--soft", "--mixed", "--hard"])),
        26 => format!("git merge {branch}"),
        27 => format!("git commit --amend -am {number}"),
        28 => "git switch --detach".into(),
        _ => "git gc".into(),
    }
}

fn script(dice: &mut Dice, steps: usize) -> String {
    let steps: Vec<String> = (0..steps).map(|_| step(dice)).collect();
    format!("{PRELUDE}{}\ntrue", steps.join("\n"))
}

/// What a patch can hold: the files and links, and of a mode only whether it is executable.
const FILES: &str = r#"find . -name .git -prune -o -type l -printf '%p %l\n' -o -type f -perm -100 -print | LC_ALL=C sort
    find . -name .git -prune -o -type f -exec cksum {} + | LC_ALL=C sort"#;

fn check(seed: u64) {
    let dice = &mut Dice(seed);
    let launcher = if seed % 3 == 2 { "without namespaces" } else { "" };
    let ignored =
        if seed % 3 == 1 { "big node_modules; echo node_modules > .git/info/exclude" } else { "" };
    let start = script(dice, 25);
    let place = Place::with(launcher, &format!("git init -qb main; {ignored}\n({start})"));
    // The second run finds the tree that the first one left.
    for round in 0..2 {
        let work = script(dice, 25);
        let context = format!("seed {seed}, round {round}:\n{start}\n\n{work}");
        let before = place.state();
        place.sh("rm -rf ~/plain ~/patched; cp -a . ~/plain; cp -a . ~/patched").succeeds();
        place.sh(&format!("cd ~/plain; {work}")).exits(0);
        place.in_copy("try", &work).exits(0);
        assert_eq!(place.state(), before, "the run reached the workspace; {context}");

        // Git does not take away an empty folder to put a file there, unless it is the file's own.
        let patch = "work-copy diff try > ~/patch; cd ~/patched; rm -rf .git; find . -type d -empty -delete
            git apply --allow-empty --whitespace=nowarn ~/patch 2> ~/said || { cat ~/said >&2; false; }";
        let patched = place.sh(&format!("touch ~/patched/.keep; {patch}; rm .keep; {FILES}"));
        let expected = place.sh(&format!("cd ~/plain; {FILES}")).stdout;
        assert_eq!((patched.stdout, patched.stderr), (expected, String::new()), "{context}");

        let applied = place.sh("work-copy apply try");
        assert_eq!(applied.code, 0, "{}; {context}", applied.stderr);
        let after = place.sh(&format!("cd ~/plain; {STATE}")).stdout;
        assert_eq!(place.state(), after, "{}; {context}", applied.stderr);
        place.sh("git fsck --no-dangling --no-progress").exits(0);
        if after != before {
            place.sh("work-copy undo").exits(0);
            assert_eq!(place.state(), before, "after undo; {context}");
            place.sh("work-copy apply try").exits(0);
            assert_eq!(place.state(), after, "applied again; {context}");
        }
    }
}

#[test]
fn work_in_a_copy_equals_work_in_place_and_can_be_undone() {
    let number =
        |name: &str, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let first = number("HF_SEED", 0);
    (first..first + number("HF_SEEDS", 12)).filter(|_| can_confine()).for_each(check);
}
