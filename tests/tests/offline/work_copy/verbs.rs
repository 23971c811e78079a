//! Each verb of `work-copy`, and how long things are kept.

use serde_json::json;

use crate::work_copy::{COPIES, Place, REPOSITORY};

#[test]
fn a_copy_of_a_commit_has_no_uncommitted_work() {
    let setup = "big dist; echo mine > src/a; git rm -q src/b; mkdir notes; touch notes/x staged; git add staged";
    for place in Place::both(&format!("{REPOSITORY}; {setup}")) {
        let look = "git status -sb; cat src/*; ls; ls dist | wc -l";
        place
            .sh(&format!("work-copy new try --from HEAD; in_copy try '{look}'"))
            .prints("## main\na\nb\ndist\nsrc\n300\n");
        place
            .sh(&format!("work-copy new old --from HEAD~; in_copy old '{look}'"))
            .prints("## HEAD (no branch)\na\ndist\nsrc\n300\n");
        let before = place.state();
        place.sh("in_copy try 'echo run > src/a'; work-copy apply try").fails(1, "src/a");
        place
            .sh("work-copy branch try fix; git diff --name-only main fix; git branch -qD fix")
            .prints("src/a\n");
        assert_eq!(place.state(), before);
        place
            .sh("work-copy drop old; work-copy drop try; in_copy next 'cat src/*; ls'")
            .prints("mine\ndist\nnotes\nsrc\nstaged\n");
    }
}

#[test]
fn mistakes_are_named_and_change_nothing() {
    let Some(place) = Place::new(&format!("{REPOSITORY}; work-copy new try")) else { return };
    let before = place.state();
    for (command, status, cause) in [
        ("new try", 2, "already"),
        ("new ../escape", 2, "a copy's name"),
        ("new other --from nowhere", 2, "no such commit"),
        ("apply missing", 2, "no copy of that name"),
        ("apply try ../outside", 2, "outside the workspace"),
        ("apply try dist", 2, "no ignored change"),
        ("branch try main", 1, "exists"),
        ("branch try 'a b'", 2, "no branch of that name"),
        ("undo", 1, "no apply"),
        ("rollback try", 2, "no mark"),
        ("log try", 1, "no events"),
        ("-C nowhere list", 2, "nowhere"),
    ] {
        place.sh(&format!("work-copy {command}")).fails(status, cause);
    }
    assert_eq!(place.state(), before);
    place.sh(&format!("sed -i 's/\"version\":1/\"version\":2/' {COPIES}/*/copies/try/record.json; work-copy list")).fails(6, "version 2");
}

#[test]
fn the_list_follows_a_copy_through_its_states() {
    let Some(place) = Place::new(REPOSITORY) else { return };
    let mut run = place
        .start("in_copy try 'seq 3 > src/a; git commit -qam x; rm src/b; echo started; read go'");
    run.read_line();
    assert_eq!(place.row("try")["state"], "running");
    for verb in ["apply", "drop"] {
        place.sh(&format!("work-copy {verb} try")).fails(2, "in use");
    }
    run.send_line("go");
    run.finish().exits(0);
    let schema = hf_tests::events::schema("copy");
    for (command, state) in
        [(":", "kept"), ("work-copy apply try", "applied"), ("cd src; work-copy undo", "undone")]
    {
        let records =
            place.sh(&format!("{command}; cd /; work-copy list --all --json")).exits(0).records();
        assert!(records.iter().all(|record| schema.is_valid(record)), "{records:?}");
        let facts = ["state", "files", "insertions", "deletions", "commits"]
            .map(|name| records[0][name].clone());
        assert_eq!(json!(facts), json!([state, 2, 3, 2, 1]));
        assert_eq!((&records[1]["copies"], &records[1]["size"]), (&json!(1), &records[0]["size"]));
        assert!(place.sh("work-copy diff try --stat").stdout.contains("2 files changed"));
    }
    assert!(place.sh("work-copy list").succeeds().stdout.contains("\ntry   undone  "));
    place.sh("echo event >> $(work-copy log try --path); work-copy log try; work-copy drop try; work-copy list").prints("event\n0 copies, 0 KiB\n");
}

#[test]
fn the_copy_of_a_workspace_that_has_gone_can_be_listed_and_dropped() {
    let Some(place) = Place::new(&format!("{REPOSITORY}; in_copy try 'touch x'")) else { return };
    let listed =
        place.sh("cd; mv project moved; work-copy list --all --json; mkdir project").succeeds();
    assert_eq!(listed.records()[0]["state"], "kept");
    place
        .sh("cd; rmdir project; work-copy -C project drop try; work-copy list --all")
        .prints("0 copies, 0 KiB\n");
}

#[test]
fn removed_work_that_no_commit_has_is_named() {
    let Some(place) = Place::new(&format!(
        "{REPOSITORY}; echo mine >> src/a; echo notes > notes; echo moved > old"
    )) else {
        return;
    };
    place
        .sh("in_copy try 'rm -r src notes; mv old new'; work-copy apply try")
        .fails(0, "not committed: notes, src/a; `work-copy undo try`");
}

#[test]
fn what_is_written_after_a_mark_is_not_delivered() {
    for place in Place::both(&format!("{REPOSITORY}; big dist")) {
        let check = "echo check | tee src/a src/b made report dist/built >/dev/null; echo report >> .gitignore; rm -r run; git add -A; git commit -qm check; git tag check; chmod 700 src";
        place.sh("in_copy try 'echo run > src/a; git commit -qam run; mkdir run; touch run/x; git add run'").exits(0);
        let look = "git status -s; git log --format=%s; git tag; cat src/*; stat -c %a src; ls";
        let marked = place.in_copy("try", look).stdout;
        place
            .sh(&format!("work-copy mark try; in_copy try '{check}'; work-copy rollback try"))
            .exits(0);
        place.in_copy("try", &format!("{look}; test -e dist/built")).exits(0).prints(&marked);
        // Without the rollback, as when its caller is killed.
        place
            .sh(&format!("work-copy mark try; in_copy try '{check}'; work-copy apply try; {look}"))
            .prints(&marked);
    }
}

#[test]
fn only_a_kept_copy_outlasts_its_time() {
    let Some(place) = Place::new(REPOSITORY) else { return };
    place
        .sh("in_copy kept 'touch x'; in_copy done 'touch y y.log z.log'; work-copy apply done")
        .exits(0);
    let after = |days: u32| {
        format!(
            "find {COPIES} -exec touch -h -d '{days} days ago' {{}} +; work-copy list >/dev/null"
        )
    };
    place.sh(&format!("{}; work-copy apply done y.log; ls", after(2))).prints("src\ny\ny.log\n");
    place.sh(&format!("{}; work-copy apply done z.log", after(4))).fails(2, "three days");
    assert_eq!(place.row("done")["state"], "applied");
    place
        .sh(&format!("{}; cd {COPIES}/*/; ls copies; ls trees | wc -l", after(15)))
        .prints("kept\n1\n");
    place.sh("work-copy apply kept; ls x").prints("x\n");
}

#[test]
fn disk_use_does_not_grow_with_the_number_of_runs() {
    for place in Place::both(&format!("{REPOSITORY}; big dist")) {
        let files_after = |number: u32| {
            let kept = format!("in_copy kept 'echo {number} > src/a'");
            let dropped =
                format!("in_copy other 'echo {number} > dist/{number}'; work-copy drop other");
            let count = "find ~/.local ~/.cache 2>/dev/null | wc -l";
            place
                .sh(&format!(
                    "{kept}; {dropped}; policy-exec --preset work --partial -- true; {count}"
                ))
                .exits(0)
                .stdout
        };
        let counts = [1, 2, 3, 4].map(files_after);
        assert_eq!(counts[1], counts[3]);
    }
}
