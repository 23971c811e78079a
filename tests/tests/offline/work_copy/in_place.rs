//! A command that works in the workspace itself.

use crate::work_copy::{Place, REPOSITORY};

const RUN: &str = "policy-exec --preset work --";

/// Does `by_user` between the start of a command and its `work`.
fn during_command(place: &Place, rules: &str, by_user: &str, work: &str) -> hf_tests::Run {
    let mut run = place.start(&format!(
        "policy-exec --preset work {rules} -- sh -c 'echo started; read go; {work}'"
    ));
    assert_eq!(run.read_line(), "started");
    place.sh(by_user).exits(0);
    run.send_line("go");
    run.finish()
}

#[test]
fn git_works_and_its_settings_stay_guarded() {
    let origin = format!("mkdir ~/origin; cd ~/origin; {REPOSITORY}; cd ~");
    for (shape, folder) in [
        ("git clone -q origin project", "src"),
        ("git clone -q origin project", "."),
        ("git -C origin worktree add -q -b side ~/project", "."),
    ] {
        let Some(place) = Place::in_place(&format!("{origin}; {shape}")) else { return };
        let each =
            "for command in 'restore .' 'add .' 'stash -q' 'commit -qam third' 'switch -qc topic'";
        place
            .sh(&format!(
                "{each}; do echo $command > src/a; (cd {folder}; {RUN} git $command); done"
            ))
            .succeeds();
        place
            .sh(&format!("cd {folder}; {RUN} git config core.pager planted"))
            .fails(0, "left out: .git/config");
        let look = "git log -1 --format=%s topic; git stash list --format=tformat:x; git status -sb; git config core.pager || work-copy list";
        place.sh(look).prints("third\nx\n## topic\n M src/a\n0 copies, 0 KiB\n");
    }
}

#[test]
fn a_confined_commit_hook_sees_what_is_being_committed() {
    let hook = format!(
        "printf '#!/bin/sh\\n{RUN} git diff --cached --name-status > ~/seen\\n' > .git/hooks/pre-commit"
    );
    let Some(place) =
        Place::in_place(&format!("{REPOSITORY}; {hook}; chmod +x .git/hooks/pre-commit"))
    else {
        return;
    };
    place.sh("echo new > src/a; git commit -qam third; cat ~/seen").prints("M\tsrc/a\n");
}

#[test]
fn after_a_conflict_the_commits_are_kept_under_a_ref() {
    let Some(place) = Place::in_place(REPOSITORY) else { return };
    let run = during_command(
        &place,
        "",
        "git commit -q --allow-empty -m user",
        "git commit -q --allow-empty -m command",
    );
    let said = run.fails(125, "kept as refs/work-copy/").stderr;
    let kept = said.split_whitespace().find(|word| word.starts_with("refs/work-copy/")).unwrap();
    place
        .sh(&format!("git log -1 --format=%s; git log -1 --format=%s {kept}"))
        .prints("user\ncommand\n");
}

#[test]
fn a_commit_of_a_denied_path_is_refused() {
    let Some(place) = Place::in_place(REPOSITORY) else { return };
    let before = place.state();
    let plant = "git update-index --add --cacheinfo 100644,$(echo {} | git hash-object -w --stdin),.mcp.json; git commit -qm planted";
    place.sh(&format!("{RUN} sh -c '{plant}'")).fails(4, ".mcp.json");
    assert_eq!(place.state(), before);
}

#[test]
fn only_what_the_command_made_is_renamed() {
    let Some(place) = Place::in_place(REPOSITORY) else { return };
    let by_user =
        "git worktree add -q -b side side; mkdir .claude; echo {} > .claude/settings.json";
    during_command(&place, "", by_user, "true").fails(0, ".claude");
    place.sh("git -C side branch --show-current; cat .claude/settings.json").prints("side\n{}\n");
    during_command(&place, "", "mkdir .codex", "mkdir -p lib/.gemini").fails(4, ".gemini.denied-1");
    place.sh("ls -d .codex lib/.gemini*").prints(".codex\nlib/.gemini.denied-1\n");
}

#[test]
fn a_new_repository_stays_only_if_it_is_plain() {
    let Some(place) = Place::in_place(REPOSITORY) else { return };
    place.sh(&format!("{RUN} git init -q plain; {RUN} git clone -q --bare --no-local . bare; ls -d plain/.git bare/HEAD")).succeeds();
    let settings = r#"printf '[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\nfsmonitor = "touch %s; false"\n' ~/ran > settings"#;
    for plant in [
        "mkdir src/objects src/refs; echo ref: refs/heads/x > src/HEAD; cp settings src/config",
        "git init -q src; cp settings src/.git/config",
    ] {
        place.sh(&format!("{settings}; {RUN} sh -c '{plant}'")).fails(4, ".denied-");
        place.sh("cd src; git status >/dev/null; test ! -e ~/ran").exits(0);
    }
}

#[test]
fn ignored_folders_are_passed_over() {
    let Some(place) = Place::in_place(REPOSITORY) else { return };
    place.sh(&format!("{RUN} sh -c 'mkdir -p node_modules/dep/.claude; git init -q dist/fixture; git -C dist/fixture config a.b c'")).succeeds();
    place.sh(&format!("{RUN} rm -r node_modules dist; ls")).succeeds().prints("src\n");
    // A rule that the command adds itself hides nothing from the search.
    place
        .sh(&format!("{RUN} sh -c 'echo lib >> .gitignore; mkdir -p lib/.claude'"))
        .fails(4, ".claude.denied-1");
}

#[test]
fn a_denied_file_stays_denied_after_the_user_saves_it() {
    let Some(place) =
        Place::in_place(&format!("{REPOSITORY}; echo {{}} > .mcp.json; echo canary > .env"))
    else {
        return;
    };
    let save = "for file in .mcp.json .env; do cp $file new; mv new $file; done";
    // A write is refused at once, and a read as soon as the file is covered again.
    let work = "echo planted > .mcp.json; until grep -q project/.env /proc/self/mountinfo; do sleep 0.01; done; cat .env";
    let run = during_command(&place, "", save, work);
    assert!(!run.stdout.contains("canary"));
    place.sh("cat .mcp.json").prints("{}\n");
}

#[test]
fn a_folder_of_settings_takes_no_new_file() {
    let Some(place) = Place::in_place("mkdir .claude") else { return };
    place.sh(&format!("{RUN} touch .claude/settings.local.json")).fails(1, "Read-only file system");
}

#[test]
fn the_hooks_of_a_nested_repository_are_guarded() {
    let setup = "git init -q; git init -q lib; mkdir lib/own; git -C lib config core.hooksPath own";
    let Some(place) = Place::in_place(setup) else { return };
    place.sh(&format!("{RUN} touch lib/own/pre-commit")).fails(1, "Read-only file system");
}

#[test]
fn a_hidden_file_that_is_tracked_shows_no_change() {
    let Some(place) = Place::in_place(&format!("{REPOSITORY}; echo new > src/b")) else { return };
    let look = "policy-exec --preset edit --deny read:src/a -- git diff --name-only";
    place.sh(look).succeeds().prints("src/b\n");
}

#[test]
fn a_write_does_not_go_through_a_hard_link() {
    let Some(place) =
        Place::in_place("mkdir -p .venv/lib; echo original > ~/store; ln ~/store .venv/lib/six.py")
    else {
        return;
    };
    place
        .sh(&format!(
            "{RUN} sh -c 'echo patched >> .venv/lib/six.py'; cat ~/store .venv/lib/six.py"
        ))
        .prints("original\noriginal\npatched\n");
}

#[test]
fn an_active_virtual_environment_can_be_installed_into() {
    let Some(place) = Place::in_place("mkdir -p .venv/bin .venv/lib; touch .venv/pyvenv.cfg")
    else {
        return;
    };
    place
        .sh(&format!(
            "PATH=$PWD/.venv/bin:$PATH {RUN} touch .venv/bin/tool .venv/lib/own.pth; ls .venv/bin"
        ))
        .succeeds()
        .prints("tool\n");
}
