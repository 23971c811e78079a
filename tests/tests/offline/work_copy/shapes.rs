//! Each shape of a repository, and the ignored folders, with the copy at either path.

use crate::work_copy::{Place, REPOSITORY};

const COMMIT: &str = "git status --short; git log -p -1 >/dev/null 2>&1 || :; echo new > added; git add -A; git commit -qm added";

#[test]
fn a_commit_comes_back_from_every_shape() {
    let origin = format!(
        "mkdir ~/origin; cd ~/origin; {REPOSITORY}; git config uploadpack.allowfilter true; cd ~"
    );
    let shapes = [
        "git -C origin worktree add -q -b side ~/project",
        "git clone -q --depth 1 file://$HOME/origin project",
        "git clone -q --shared origin project",
        "git clone -q --filter=blob:none file://$HOME/origin project",
        "git clone -q --sparse origin project",
        "git clone -q origin project; git -C project update-index --split-index",
        "git clone -q origin project; git -C project switch -q --detach",
        "git clone -q --separate-git-dir elsewhere origin project",
        "git init -q project",
        "git init -q --object-format=sha256 project; git -C project commit -q --allow-empty -m first",
    ];
    for shape in shapes {
        for place in Place::both(&format!("{origin}; {shape}")) {
            assert_eq!(place.in_copy("try", COMMIT).exits(0).stdout, "", "{shape}");
            let run = place.sh("work-copy apply try; git status --short; git show --format=%s --name-only; git fsck --no-progress");
            assert_eq!(
                (run.code, &*run.stdout),
                (0, "added\n\nadded\n"),
                "{shape}: {}",
                run.stderr
            );
        }
    }
}

#[test]
fn a_subfolder_commits_only_its_own_files() {
    let setup = "mkdir -p lib/deep; echo x > lib/deep/x; git add .; git commit -qm lib; echo mine > src/a; touch notes";
    for place in Place::both(&format!("{REPOSITORY}; {setup}")) {
        let work = format!("touch x.log; {COMMIT}; echo y > x; git stash -q; git stash pop -q");
        place
            .sh(&format!("cd lib/deep; in_copy try '{work}'; work-copy apply try"))
            .exits(0)
            .prints("");
        let expected = "added\n\nlib/deep/added\n M lib/deep/x\n M src/a\n?? notes\n";
        place.sh("git show --format=%s --name-only; git status --short").prints(expected);
        place.sh("cd lib/deep; in_copy out 'git rm -q --sparse --cached ../../src/b'; work-copy apply out").fails(0, "denied");
    }
}

#[test]
fn a_submodule_takes_commits_of_its_own() {
    let setup = format!(
        "(mkdir ~/origin; cd ~/origin; {REPOSITORY}); {REPOSITORY}
        git -c protocol.file.allow=always submodule -q add ~/origin lib; git commit -qm lib"
    );
    for place in Place::both(&setup) {
        let before = place.state();
        place
            .in_copy("try", &format!("git status -s; (cd lib; {COMMIT}); git commit -qam bump"))
            .exits(0)
            .prints("");
        place.sh("work-copy apply try; git status -s; git -C lib log -1 --format=%s; git log -1 --format=%s").prints("added\nbump\n");
        place.sh("work-copy undo; git -C lib log -1 --format=%s").prints("second\n");
        assert_eq!(place.state(), before);
    }
}

#[test]
fn a_folder_with_no_git_works_and_can_become_a_repository() {
    // A repository in the home folder that ignores everything is not the project's.
    for place in Place::both(
        "git init -q ~; echo '*' > ~/.gitignore; echo old > a; mkdir node_modules; touch node_modules/x",
    ) {
        place.sh("in_copy try 'echo new > a; mkdir .venv; touch .venv/y node_modules/y'; work-copy apply try").fails(0, ".venv (ignored), node_modules (ignored)");
        place
            .sh("cat a; ls -A . node_modules")
            .prints("new\n.:\na\nnode_modules\n\nnode_modules:\nx\n");
        place.sh("in_copy init 'git init -q; git add a; git commit -qm first'; work-copy apply init; git ls-tree --name-only HEAD").prints("a\n");
    }
}

#[test]
fn an_unfinished_merge_or_rebase_can_be_finished_inside() {
    let diverge = "git switch -qc side; echo side > src/a; git commit -qam side; git switch -q main; echo main > src/a; git commit -qam main";
    for (start, finish, count) in
        [("merge", "commit --no-edit", "5\n"), ("rebase", "rebase --continue", "4\n")]
    {
        let Some(place) = Place::new(&format!("{REPOSITORY}; {diverge}; git {start} side || :"))
        else {
            return;
        };
        place
            .in_copy("try", &format!("echo both > src/a; git add src; GIT_EDITOR=: git {finish}"))
            .exits(0);
        let expected = format!("On branch main\nnothing to commit, working tree clean\n{count}");
        place.sh("work-copy apply try; git status; git rev-list --count HEAD").prints(&expected);
    }
}

#[test]
fn the_users_hooks_and_ignore_rules_hold_inside() {
    let setup = "mkdir -p ~/.config/git; echo '*.swp' > ~/.config/git/ignore; echo private > .git/info/exclude
        printf '#!/bin/sh\\necho hooked >> $1\\n' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg";
    for place in Place::both(&format!("{REPOSITORY}; {setup}")) {
        place.in_copy("try", &format!("touch x.swp private; {COMMIT}")).exits(0).prints("");
        place
            .sh("work-copy apply try; ls; git log -1 --format='%an %s'")
            .prints("added\nsrc\nTester added hooked\n");
    }
}

#[test]
fn ignored_folders_can_be_changed_and_removed_and_stay_as_they_were() {
    for place in Place::both(&format!(
        "{REPOSITORY}; big dist; big src/node_modules; mkdir -p lib/__pycache__; touch lib/x lib/__pycache__/x; git add lib/x"
    )) {
        let before = place
            .sh("find dist src/node_modules lib/__pycache__ -type f | sort | xargs cksum")
            .stdout;
        let work = "echo x > dist/1; test -e dist/300; git mv lib moved; rm -r src/node_modules; git clean -qfdx; test ! -e dist; mkdir dist; touch dist/new; ls dist";
        place.in_copy("try", work).exits(0).prints("new\n");
        place.in_copy("try", "ls dist src").prints("dist:\nnew\n\nsrc:\na\nb\n");
        assert_eq!(place.row("try")["ignored_changed"], true);
        place.sh("work-copy apply try; ls moved").fails(0, "dist (ignored)").prints("x\n");
        place
            .sh("find dist src/node_modules lib/__pycache__ -type f | sort | xargs cksum")
            .prints(&before);
        place
            .sh("work-copy apply try dist; ls dist; work-copy undo; ls dist | wc -l")
            .prints("new\n300\n");
    }
}

#[test]
fn ignore_rules_of_the_start_and_of_the_end_both_count() {
    let Some(place) =
        Place::new(&format!("{REPOSITORY}; echo old > kept.log; git add -f kept.log"))
    else {
        return;
    };
    let work = "echo later > .gitignore; mkdir dist node_modules; touch dist/x later forced.log node_modules/sh; echo new > kept.log; git add -f forced.log node_modules";
    place
        .sh(&format!("in_copy try '{work}'; work-copy apply try; ls; cat kept.log"))
        .prints("forced.log\nkept.log\nsrc\nnew\n");
}

#[test]
fn a_rule_that_names_an_ignored_path_brings_it_out() {
    for place in Place::both(&format!("{REPOSITORY}; big dist/web; big dist/cache")) {
        place.sh("in_copy try 'rm dist/web/* dist/cache/1; touch dist/web/new dist/other' --allow 'write:dist/web/**'; work-copy apply try").exits(0);
        place
            .sh("ls dist dist/web; ls dist/cache | wc -l")
            .prints("dist:\ncache\nweb\n\ndist/web:\nnew\n300\n");
    }
}

#[test]
fn a_kept_copy_shows_nothing_that_the_user_adds_later() {
    for place in Place::both(&format!("{REPOSITORY}; big dist")) {
        place
            .sh("work-copy new try; touch one; in_copy try 'ls; ls dist | wc -l'")
            .prints("dist\nsrc\n300\n");
        place
            .sh("touch two src/three; echo secret > .env.staging; in_copy try 'ls -A . src'")
            .prints(".:\n.git\n.gitignore\ndist\nsrc\n\nsrc:\na\nb\n");
        place.sh("work-copy apply try; ls").prints("dist\none\nsrc\ntwo\n");
    }
}

#[test]
fn at_another_path_links_and_scripts_point_at_the_copy() {
    let setup = r#"mkdir -p .venv/bin .venv/lib; echo "*" > .venv/.gitignore; echo "$PWD/src" > .venv/lib/own.pth; ln -s "$PWD/src/a" absolute; git add absolute; git commit -qm link
        printf '#!/bin/sh\ncat %s/src/a\n' "$PWD" > .venv/bin/tool; chmod +x .venv/bin/tool; ln -s "$PWD/src" .venv/lib/link"#;
    for place in Place::both(&format!("{REPOSITORY}; {setup}")) {
        let look = "echo copy > src/a; .venv/bin/tool; cat absolute .venv/lib/link/a $(cat .venv/lib/own.pth)/a; git status -s";
        place.in_copy("try", look).exits(0).prints("copy\ncopy\ncopy\ncopy\n M src/a\n");
        place.sh("work-copy apply try; git status -s").prints(" M src/a\n");
    }
}

#[test]
fn git_reads_no_copied_file_again_and_sees_one_that_is_moved_over_its_like() {
    // The pause is for the stamp of a file that has only just changed, which is not trusted.
    for (format, version) in [("sha1", 2), ("sha1", 4), ("sha256", 3)] {
        let setup = format!(
            "git init -q --object-format {format}; mkdir d; for it in 1 2 3 long-name; do echo $it > d/$it; done
            touch -d 2020-01-01 d/*; git add .; git commit -qm First; : > new; git add -N new
            git update-index --index-version {version}; sleep 0.1; big node_modules; echo node_modules > .git/info/exclude"
        );
        for place in Place::both(&setup) {
            // Unlike `status`, this lists each file that is not as its entry says, and reads none.
            let work =
                "git diff-files --name-only; git fsck --no-progress; mv d/1 d/2; git status -s d";
            place.in_copy("try", work).exits(0).prints("new\n D d/1\n M d/2\n");
        }
    }
}

#[test]
fn an_intent_to_add_arrives_with_the_empty_blob_that_it_names() {
    let Some(place) = Place::new("git init -q") else { return };
    place.in_copy("try", "echo 1 > new; git add -N new").exits(0);
    place.sh("work-copy apply try; git cat-file -s :new").exits(0).prints("0\n");
}

#[test]
fn closed_folders_stop_no_apply_and_show_no_secret() {
    let setup = "big dist; mkdir dist/closed; echo canary > dist/closed/.env; chmod 0 dist/closed; chmod 555 src";
    let place = Place::new(&format!("{REPOSITORY}; {setup}"));
    let Some(mut place) = place.filter(|_| hf_tests::can_confine_in_place()) else { return };
    // Root passes over every mode.
    place.launcher = "unshare --map-user=1000 --map-group=1000";
    let work = "chmod 700 dist/closed && cat dist/closed/.env; echo new > src/a
        mkdir -p made/deep; echo x > made/deep/x; chmod 500 made/deep made";
    place.in_copy("try", work).exits(0).prints("");
    let look = "cat src/a; stat -c %a src; ls";
    place
        .sh(&format!("$LAUNCHER work-copy apply try; {look}; cat made/deep/x"))
        .prints("new\n555\ndist\nmade\nsrc\nx\n");
    place
        .sh(&format!("$LAUNCHER work-copy undo; {look}; chmod 700 src dist/closed"))
        .prints("a\n555\ndist\nsrc\n");
}

#[test]
fn what_is_too_large_is_refused_or_read_only() {
    for place in Place::both(&format!(
        "{REPOSITORY}; mkdir dist; echo seen > dist/small; truncate -s 3G dist/huge"
    )) {
        let run = place
            .in_copy(
                "try",
                "cat dist/small; git status -s; touch dist/new 2>/dev/null || echo refused",
            )
            .exits(0);
        let expected = if place.launcher.is_empty() { "seen\n" } else { "seen\nrefused\n" };
        assert_eq!(
            (&*run.stdout, run.stderr.contains("dist is read-only")),
            (expected, !place.launcher.is_empty())
        );
        place.sh("truncate -s 11G huge; work-copy new other").fails(2, "too large to copy");
        place.sh("work-copy list other").fails(2, "no copy of that name");
    }
}
