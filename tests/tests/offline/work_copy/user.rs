//! The user goes on working while a run has its copy.

use crate::work_copy::{Place, REPOSITORY};

const EDIT_AND_COMMIT: &str = "echo run > src/a; git commit -qam run";

/// Does `by_user` between the start of a run and its `work`.
fn during_run(place: &Place, by_user: &str, work: &str) {
    let mut run = place.start(&format!("in_copy try 'echo started; read go; {work}'"));
    assert_eq!(run.read_line(), "started");
    place.sh(by_user).exits(0);
    run.send_line("go");
    run.finish().exits(0);
}

#[test]
fn what_the_user_did_elsewhere_is_kept() {
    let cases = [
        (
            "echo user > src/b; echo user > notes",
            "cat src/b notes; git status -s",
            "user\nuser\n M src/b\n?? notes\n",
        ),
        ("cp src/a saved; mv saved src/a", "git status -s", ""),
        ("echo user > src/b; git add src/b", "git status -s", "M  src/b\n"),
        ("git branch mine; git tag v1", "git rev-list --count mine v1", "2\n"),
        (
            "git worktree add -q -b side side",
            "git -C side branch --show-current; git -C side status -s",
            "side\n",
        ),
        ("git gc -q --prune=now", "git fsck --no-progress", ""),
        ("echo user > src/b; git stash -q", "git stash list --format=tformat:x", "x\n"),
    ];
    for (by_user, look, expected) in cases {
        for place in Place::both(&format!("{REPOSITORY}; big dist")) {
            during_run(&place, by_user, EDIT_AND_COMMIT);
            place
                .sh("work-copy apply try; cat src/a; git log -1 --format=%s")
                .exits(0)
                .prints("run\nrun\n");
            place.sh(look).succeeds().prints(expected);
        }
    }
}

#[test]
fn a_conflict_applies_nothing_and_a_branch_hands_it_to_git() {
    let cases = [
        ("echo user > src/a", "src/a"),
        ("echo user > saved; mv saved src/a", "src/a"),
        ("rm -r src", "src/a"),
        ("echo user > src/b; git commit -qam user", "refs/heads/main"),
        ("git switch -qc other", "another branch"),
        ("echo user > src/a; git add src/a; echo a > src/a", "src/a in the index"),
        ("git worktree add -q ../side side", "checked out in"),
    ];
    for (by_user, cause) in cases {
        let Some(place) = Place::new(&format!("{REPOSITORY}; git branch side")) else { return };
        during_run(
            &place,
            by_user,
            &format!("{EDIT_AND_COMMIT}; git branch -f side; echo run > added"),
        );
        let before = place.state();
        place.sh("work-copy apply try").fails(1, cause);
        assert_eq!(place.state(), before, "{by_user}");
        assert!(
            place.sh("work-copy diff try").succeeds().stdout.contains("-a\n+run\n"),
            "{by_user}"
        );
        place.sh("work-copy branch try theirs -m rest; git log --format=%s theirs; git show theirs:added").prints("rest\nrun\nsecond\nfirst\nrun\n");
        place.sh("work-copy undo").exits(0);
        assert_eq!(place.state(), before, "{by_user}");
    }
}

#[test]
fn the_same_change_on_both_sides_is_no_conflict_and_is_not_undone() {
    let Some(place) = Place::new(REPOSITORY) else { return };
    during_run(
        &place,
        "echo same > src/a; echo user > src/b",
        "echo same > src/a; cp src/b x; mv x src/b; touch new",
    );
    place
        .sh("work-copy apply try; work-copy undo; cat src/a src/b; ls")
        .prints("same\nuser\nsrc\n");
}

#[test]
fn a_removed_folder_stays_for_what_the_run_could_not_see_or_bring() {
    let Some(place) = Place::new(&format!("{REPOSITORY}; echo secret > src/.env; touch src/x.log"))
    else {
        return;
    };
    during_run(&place, "touch src/later", "rm -r src");
    place.sh("work-copy apply try; ls -A src").prints(".env\nlater\nx.log\n");
}

#[test]
fn undo_changes_nothing_once_the_user_has_built_on_the_apply() {
    for (by_user, cause) in
        [("echo user > src/a", "src/a"), ("git commit -q --allow-empty -m more", "refs/heads/main")]
    {
        let Some(place) = Place::new(REPOSITORY) else { return };
        place
            .sh(&format!(
                "in_copy try '{EDIT_AND_COMMIT}; touch new'; work-copy apply try; {by_user}"
            ))
            .exits(0);
        let before = place.state();
        place.sh("work-copy undo").fails(1, cause);
        assert_eq!(place.state(), before);
    }
}

#[test]
fn undo_brings_back_what_git_gc_has_removed() {
    let setup = "git switch -qc only; echo only > src/a; git commit -qam only; git switch -q main; echo staged > src/b; git add src; echo b > src/b";
    let Some(place) = Place::new(&format!("{REPOSITORY}; {setup}")) else { return };
    let before = place.state();
    place.sh("in_copy try 'git branch -qD only; git reset -q'; work-copy apply try").exits(0);
    place.sh("git reflog expire --expire=now --all; git gc -q --prune=now; work-copy undo; git fsck --no-progress").exits(0);
    assert_eq!(place.state(), before);
}

#[test]
fn an_empty_file_is_told_from_one_that_is_only_to_be_added() {
    let Some(place) =
        Place::new(&format!("{REPOSITORY}; touch one two; git add -N one; git add two"))
    else {
        return;
    };
    place.in_copy("try", "git add one; git rm -q --cached two; git add -N two").exits(0);
    place.sh("work-copy apply try; git status -s").prints("A  one\n A two\n");
}

#[test]
fn runs_that_take_and_give_back_trees_are_not_disturbed_by_a_listing() {
    let Some(place) = Place::new("echo a > a") else { return };
    let runs = r#"for name in one two three; do
        (for round in $(seq 8); do in_copy $name 'test ! -e b; touch b' 2>/dev/null; work-copy drop $name; done; echo done) &
    done | cat"#;
    let listing = "(until [ -e ~/stop ]; do work-copy list >/dev/null; done) &";
    place
        .sh(&format!("{listing} {runs}; touch ~/stop; wait"))
        .succeeds()
        .prints("done\ndone\ndone\n");
}

#[test]
fn eight_runs_at_once_all_arrive() {
    let Some(place) = Place::new(REPOSITORY) else { return };
    let makefile = "all: 1 2 3 4 5 6 7 8\n1 2 3 4 5 6 7 8:\n\t@policy-exec --preset work --copy c$@ -- sh -c 'echo $@ > f$@; git add f$@; git tag t$@' && work-copy apply c$@\n";
    std::fs::write(place.project.home().join("Makefile"), makefile).unwrap();
    place.sh("make -j8 -f ~/Makefile; cat f*; git tag | wc -l; git diff --cached --name-only | wc -l").exits(0).prints("1\n2\n3\n4\n5\n6\n7\n8\n8\n8\n");
    let spare = place.sh("ls ~/.local/state/harness-filters/copies/*/trees | wc -l").stdout;
    assert!(spare.trim().parse::<u32>().unwrap() <= 2, "{spare}");
}
