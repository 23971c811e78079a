//! What a run leaves in its copy runs nothing outside, and writes nothing outside the workspace.

use crate::work_copy::{Place, REPOSITORY};

/// A program that leaves `~/ran`, which no sandbox could write.
fn canary(place: &Place) -> String {
    format!("touch {}", place.project.home().join("ran").display())
}

/// Every verb, and then what a person or a shell's prompt would do in each folder.
#[track_caller]
fn assert_nothing_runs(place: &Place) -> String {
    let verbs = "work-copy list; work-copy diff try; work-copy mark try; work-copy rollback try; work-copy apply try";
    let said = place.sh(&format!("exec >/dev/null; {verbs}")).exits(0).stderr;
    let visit = "find . -type d ! -path './.git/*' -exec sh -c 'cd \"$0\"; git status; git log -p; git commit --allow-empty -m x' {} ';'";
    place.sh(visit);
    assert!(!place.project.home().join("ran").exists(), "{said}");
    said
}

#[test]
fn hooks_and_settings_stay_in_the_copy() {
    for place in Place::both(REPOSITORY) {
        let run = canary(&place);
        let plant = format!(
            r#"echo new > src/a; git commit -qam work
            for hook in pre-commit reference-transaction post-index-change; do
                printf '#!/bin/sh\n{run}\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
            done
            for key in core.fsmonitor core.pager filter.x.clean diff.x.textconv diff.external uploadpack.packobjectshook; do
                git config $key '{run}'
            done
            echo '* filter=x diff=x' | tee .gitattributes > .git/info/attributes"#
        );
        let settings = place.sh("cat .git/config; ls .git/hooks .git/info").stdout;
        place.in_copy("try", &plant).exits(0);
        assert_nothing_runs(&place);
        place.sh("cat .git/config; ls .git/hooks .git/info").prints(&settings);
        place.sh("git show main:src/a").prints("new\n");
    }
}

#[test]
fn the_users_filter_is_not_run_on_what_a_run_wrote() {
    let Some(place) = Place::new(REPOSITORY) else { return };
    place.sh(&format!("git config --global filter.lfs.clean '{}; cat'", canary(&place))).succeeds();
    for name in ["one", "two"] {
        place
            .in_copy(name, "echo '*.bin filter=lfs' > .gitattributes; echo plain > x.bin")
            .exits(0);
    }
    place.sh("work-copy branch one topic").fails(1, "x.bin must go through a filter");
    place.in_copy("two", "git add .; git commit -qm unfiltered").exits(0);
    place.sh("work-copy branch two topic").fails(4, "x.bin went into git without its filter");
    place.sh("work-copy apply two; cat x.bin; git log -1 --format=%s").prints("plain\nsecond\n");
    assert!(!place.project.home().join("ran").exists());
}

#[test]
fn only_a_plain_new_repository_arrives() {
    for place in Place::both(&format!(
        "{REPOSITORY}; git init -q --bare fixture.git; mkdir half; echo 'ref: refs/heads/x' > half/HEAD"
    )) {
        let run = canary(&place);
        let plant = format!(
            r#"settings() {{ printf '[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tworktree = .\n\tfsmonitor = "{run}; false"\n'; }}
            for name in plain set hooked; do git init -q $name; echo x > $name/x; git -C $name add x; git -C $name commit -qm x; done
            git -C set config core.fsmonitor '{run}'
            printf '#!/bin/sh\n{run}\n' > hooked/.git/hooks/pre-commit; chmod +x hooked/.git/hooks/pre-commit
            for folder in src shaped half; do
                mkdir -p $folder/objects $folder/refs; echo 'ref: refs/heads/x' > $folder/HEAD; settings > $folder/config
            done
            settings > fixture.git/config
            mkdir pointer linked; echo 'gitdir: ../shaped' > pointer/.git; ln -s ../shaped linked/.git
            git worktree add -q -b side tree; echo new > src/a"#
        );
        place.in_copy("try", &plant).exits(0);
        let said = assert_nothing_runs(&place);
        assert!(said.contains("left out: "), "{said}");
        place.sh("git -C plain log --format=%s -- x; cat set/x hooked/x src/a; git branch --list side").prints("x\nx\nx\nnew\n  side\n");
        place.sh("ls -d set/.git hooked/.git shaped pointer linked tree src/config half/config 2>/dev/null").prints("");
    }
}

#[test]
fn a_damaged_git_folder_is_refused_and_the_files_still_come() {
    let damages = [
        "git gc -q; for pack in .git/objects/pack/*.pack; do chmod u+w $pack; printf junk | dd of=$pack bs=1 seek=40 conv=notrunc 2>/dev/null; done",
        "object=.git/objects/$(git rev-parse HEAD:src/a | sed 's,..,&/,'); rm -f $object; cp .git/objects/$(echo forged | git hash-object -w --stdin | sed 's,..,&/,') $object",
        "echo junk > .git/index",
        "echo 'ref: ../../outside' > .git/HEAD",
        "tree=$(printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:src/a) | git mktree); git branch bad $(git commit-tree -m bad $tree)",
        "mkdir .git/rebase-merge; echo 'exec true' > .git/rebase-merge/git-rebase-todo",
        "rm .git/HEAD; mkfifo .git/HEAD",
    ];
    for damage in damages {
        let Some(place) = Place::new(REPOSITORY) else { return };
        let git =
            "git for-each-ref; git ls-files -s; git fsck --no-dangling --no-progress; ls .git";
        let before = place.sh(git).succeeds().stdout;
        place.in_copy("try", &format!("echo new > src/a; git commit -qam work; {damage}")).exits(0);
        assert_eq!(place.row("try")["denied"], 1, "{damage}");
        place.sh("work-copy apply try; cat src/a").fails(0, ".git (denied)").prints("new\n");
        place.sh(git).succeeds().prints(&before);
    }
}

#[test]
fn refs_that_would_mislead_are_left_out() {
    let Some(place) = Place::new(REPOSITORY) else { return };
    place
        .in_copy(
            "try",
            "git replace HEAD~ HEAD; git update-ref refs/remotes/origin/main HEAD~; git tag kept",
        )
        .exits(0);
    place
        .sh("work-copy apply try; git for-each-ref --format='%(refname)'")
        .prints("refs/heads/main\nrefs/tags/kept\n");
}

#[test]
fn a_denied_path_does_not_hide_in_a_commit_or_behind_a_link() {
    let plants = [
        "echo {} > .mcp.json; git add .; git commit -qm add; git rm -q .mcp.json; git commit -qm remove",
        "echo {} > .mcp.json; git stash -qu",
        "echo {} > .mcp.json; git add .; rm .mcp.json",
        "echo planted > settings/file",
        "ln -s spare .github",
    ];
    for plant in plants {
        let setup = "mkdir -p settings spare/hooks; touch settings/file spare/hooks/x; ln -s settings .claude; git add .; git commit -qm more";
        let Some(place) = Place::new(&format!("{REPOSITORY}; {setup}")) else { return };
        let before = place.state();
        place.in_copy("try", plant).exits(0);
        place.sh("work-copy apply try").fails(0, "(denied)");
        assert_eq!(place.state(), before, "{plant}");
    }
}

#[test]
fn committing_the_users_own_denied_file_is_no_change_of_it() {
    let Some(place) = Place::new(&format!("{REPOSITORY}; echo {{}} > .mcp.json")) else { return };
    place.in_copy("try", "git add -A; git commit -qm all").exits(0);
    place.sh("work-copy apply try; git status --short; git show HEAD:.mcp.json").prints("{}\n");
}

#[test]
fn links_out_and_special_files_are_left_out() {
    for place in Place::both(&format!("{REPOSITORY}; ln -s .. up; mkdir ~/outside")) {
        let plant = "ln -s /etc/passwd absolute; ln -s ../../outside src/relative; ln -s up/outside through
            ln -s . here; ln -s here/.. dots; ln -s loop loop; mkfifo fifo; ln -s \"$PWD/src/a\" inner
            echo x > setid; chmod 4755 setid; mkdir -p $(seq -s / 200); rm -r src/b; ln -s /etc src/b";
        place.in_copy("try", plant).exits(0);
        place.sh("work-copy apply try").fails(0, "left out");
        place
            .sh("ls; cat inner src/b; stat -c %a setid; ls src")
            .prints("1\nhere\ninner\nsetid\nsrc\nup\na\nb\n755\na\nb\n");
    }
}

#[test]
fn a_folder_that_turns_into_a_link_while_it_is_read_gives_nothing_away() {
    let Some(place) = Place::new(&format!(
        "{REPOSITORY}; mkdir ~/outside; seq 20 | (cd ~/outside; xargs touch); for f in ~/outside/*; do echo canary > $f; done"
    )) else {
        return;
    };
    let outside = place.sh("cd ~/outside; cksum *").stdout;
    place.sh("in_copy try 'mkdir d; cd d; seq 20 | xargs touch'").exits(0);
    // This stands for a process of the run that is still at work.
    let swap = "cd ~/.local/state/harness-filters/copies/*/trees/1/tree/project; echo ready
        until [ -e ~/stop ]; do mv d e; ln -s ~/outside d; rm d; mv e d; done 2>/dev/null";
    let mut swapper = place.start(&format!("set +e; {swap}"));
    swapper.read_line();
    let patches = place
        .sh("for i in $(seq 30); do work-copy diff try; done; work-copy apply try; touch ~/stop")
        .exits(0);
    swapper.finish();
    assert!(!patches.stdout.contains("canary") && patches.stdout.contains("diff --git"));
    place.sh("grep -r canary . ~/.local/state").prints("");
    place.sh("cd ~/outside; cksum *").prints(&outside);
}

#[test]
fn nothing_of_one_run_reaches_the_next() {
    for place in
        Place::both(&format!("{REPOSITORY}; big dist/big; echo old > dist/old; echo old > x.log"))
    {
        let look = "find . -name .git -prune -o -type f -exec cksum {} + -o -printf '%p %m\\n' | sort; git for-each-ref; git status -s; git config core.pager || :";
        let fresh = place.in_copy("one", look).exits(0).stdout;
        // The same size and time as before.
        let forge = "for file in src/a x.log dist/old; do cp -p $file saved; tr a-z A-Z < saved > $file; touch -r saved $file; done
            git config core.pager planted; git branch planted; rm -r dist/big; mkdir -m 500 empty; chmod 700 src; touch dist/new";
        place.in_copy("one", forge).exits(0);
        assert!(place.sh("work-copy diff one").stdout.contains("+A"));
        place.sh("work-copy drop one").succeeds();
        place.in_copy("two", look).prints(&fresh);
        place.sh("ls ~/.local/state/harness-filters/copies/*/trees").prints("1\n");
    }
}

#[test]
fn no_token_and_no_hidden_file_goes_in() {
    let setup = "git remote add origin https://me:canary@example.test/r; git config http.extraheader 'Authorization: canary'
        git config --global credential.helper '!echo canary'; echo canary > .env; big dist/big; echo canary > dist/big/id.key
        echo canary > src/tracked.key; git add src; git commit -qm key";
    for place in Place::both(&format!("{REPOSITORY}; {setup}")) {
        let look = "git config --list; git status --short; git add -A; git stash -q; git diff; grep -rs cana[r]y . || :; git remote get-url origin";
        let seen =
            place.sh(&format!("in_copy try '{look}' --deny 'read:**/*.key'")).exits(0).stdout;
        assert!(
            !seen.contains("canary")
                && !seen.contains(".key")
                && seen.ends_with("https://example.test/r\n"),
            "{seen}"
        );
        let before = place.state();
        place.sh("in_copy try 'echo planted | tee .env src/tracked.key' --deny 'read:**/*.key'; work-copy apply try").fails(0, ".env (hidden)");
        assert_eq!(place.state(), before);
    }
}

#[test]
fn each_form_of_rule_hides_in_a_large_ignored_folder() {
    let setup = "big dist; mkdir -p dist/a/keys dist/b dist/c; echo shown > dist/a/keys/public
        echo canary | tee dist/a/.env dist/a/keys/private dist/b/x dist/c/exact dist/c/x.pem";
    let policy = r#"deny = ["read:dist/b/*", "read:dist/c/exact", "read:**/*.pem", { rule = "read:**/keys/**", except = ["read:**/public"] }]"#;
    for place in Place::both(&format!("{REPOSITORY}; {setup}; echo '{policy}' > ~/policy.toml")) {
        place.sh("in_copy try 'grep -rsh . dist' --policy ~/policy.toml").prints("shown\n");
    }
}

#[test]
fn a_hidden_file_is_hidden_under_its_other_names() {
    let setup = "big dist; mkdir dist/deep ../../shared; echo canary | tee src/real dist/deep/real ../../shared/real .env.hard
        ln -s src/real .env; ln -s ../dist/deep/real src/.env; ln -s ../../shared/real .env.outside; ln .env.hard second";
    for place in Place::both(&format!("{REPOSITORY}; {setup}")) {
        let outside = place.project.path("../../shared/real").canonicalize().unwrap();
        let look = format!(
            "grep -Rs canary . {} || :; cat src/a dist/300; echo planted | tee src/real second >/dev/null",
            outside.display()
        );
        let before = place.state();
        place.in_copy("try", &look).exits(0).prints("a\n");
        place.sh("work-copy apply try").fails(0, "second (hidden), src/real (hidden)");
        assert_eq!(place.state(), before);
    }
}

#[test]
fn a_later_run_with_wider_rules_lifts_no_denial() {
    let Some(place) = Place::new(REPOSITORY) else { return };
    place
        .sh("in_copy try 'echo new | tee src/a src/b' --deny write:src/a; in_copy try true")
        .exits(0);
    place.sh("work-copy apply try; cat src/a src/b").prints("a\nnew\n");
}
