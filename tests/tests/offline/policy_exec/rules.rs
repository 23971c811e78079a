//! What each kind of rule opens and closes.

use crate::policy_exec::site::{Site, has_sandbox};

/// Checks which of `paths` can be read (`r`) and written (`w`) under `rules`.
#[track_caller]
fn access(setup: &str, rules: &str, paths: &str, expected: &str) -> String {
    let probe = r#"for f; do cat "$f" >/dev/null && printf r; [ -e "$f" ] && (: >>"$f") && printf w; printf ,; done 2>/dev/null"#;
    let script = format!("{setup}\npolicy-exec {rules} -- sh -c '{probe}' sh {paths}");
    Site::new().sh(&script).exits(0).prints(expected).stderr
}

#[test]
fn only_allow_rules_open_and_only_deny_rules_close() {
    if !has_sandbox() {
        return;
    }
    let setup = "mkdir src; touch a b src/c; echo 'hard-stop = [\"write:b\"]' >../p.toml";
    let paths = "a b src/c ../out/canary";
    access(setup, "", paths, "r,r,r,r,");
    access(setup, "--ask 'write:**'", paths, "r,r,r,r,");
    access(setup, "--allow write:a --allow 'write:src/**'", paths, "rw,r,rw,r,");
    access(
        setup,
        "--preset edit --ask write:a --policy ../p.toml --deny 'read:src/*'",
        paths,
        "rw,r,,r,",
    );
    access(setup, "--allow \"write:$SITE/out/**\" -C src", paths, "r,r,r,rw,");
    let told = access(setup, "--allow 'write:src/**' --deny 'write:**'", paths, "r,r,r,r,");
    assert!(told.contains("ws/src stays closed"), "{told}");
}

#[test]
fn an_exception_opens_a_file_in_a_denied_folder() {
    if has_sandbox() {
        let setup = r#"mkdir s; touch .env .env.example s/key s/README; echo 'deny = [
            { rule = "read:**/.env*", except = ["read:**/.env.example"] },
            { rule = "read:s/**", except = ["read:s/README"] }]' >../p.toml"#;
        access(setup, "--policy ../p.toml", ".env .env.example s/key s/README", ",r,,r,");
    }
}

#[test]
fn only_a_rule_that_spells_a_store_opens_it() {
    if !has_sandbox() {
        return;
    }
    let setup =
        "mkdir ~/.ssh ../codex; touch ~/.ssh/id ~/.ssh/known_hosts ~/.netrc ../codex/auth.json
        export CODEX_HOME=$SITE/codex";
    let paths = "~/.ssh/id ~/.ssh/known_hosts ~/.netrc ../codex/auth.json";
    access(setup, "--preset work --allow 'read:~/**'", paths, ",,,,");
    access(setup, "--allow 'read:~/.ssh/known_hosts'", paths, ",r,,,");
    access(
        setup,
        "--allow 'read:~/.ssh/**' --allow 'read:~/.netrc' --deny 'read:~/.ssh/id'",
        paths,
        ",r,r,,",
    );
}

#[test]
fn a_rule_that_opens_nothing_says_so() {
    if !has_sandbox() {
        return;
    }
    let rules = "--allow 'write:link/**' --allow 'write:build/**' --allow write:src --allow fetch:localhost";
    let told =
        access("ln -s ../out link; mkdir src; touch src/a", rules, "link/canary src/a", "r,r,");
    for why in ["goes through a link", "does not exist", "is a folder", "name a port"] {
        assert!(told.contains(why), "{told}");
    }
}

#[test]
fn private_folders_start_empty_and_leave_the_real_ones_as_they_were() {
    if !has_sandbox() {
        return;
    }
    let script = r#"mkdir ../tmp ~/.cache; export TMPDIR=$SITE/tmp
        set -- $TMPDIR ~ ~/.cache
        for folder; do echo old >$folder/f; done
        policy-exec -- sh -c 'for d; do echo new >>$d/f; cat $d/f; rm $d/f; done' sh "$@"
        for folder; do cat $folder/f; done"#;
    Site::new().sh(script).succeeds().prints(&("new\n".repeat(3) + &"old\n".repeat(3)));
}

#[test]
fn a_user_with_no_home_folder_is_given_one() {
    if has_sandbox() {
        let work = "policy-exec -- sh -c 'mkdir -p ~/.cache && touch ~/.cache/f'";
        let script =
            format!("{work}; HOME=/nonexistent {work}; HOME=/ {work}; env -u HOME {work}; ls -A ~");
        Site::new().sh(&script).succeeds().prints("");
    }
}

#[test]
fn a_workspace_under_tmp_stays_real() {
    if !has_sandbox() {
        return;
    }
    let site = Site::under("/tmp");
    site.sh("policy-exec --preset work -- touch made ../gone; ls . ..")
        .prints(".:\nmade\n\n..:\nhome\nout\nws\n");
    site.sh("TMPDIR=$PWD policy-exec -- sh -c 'rm $(mktemp)'; ls").succeeds().prints("made\n");
    site.sh("policy-exec --preset read-only -- touch other").fails(1, "Read-only file system");
}

#[test]
fn a_workspace_is_found_again_in_the_private_tmpdir() {
    if has_sandbox() {
        // The way to the tools is listed too, where they were built in /tmp.
        let script = r#"mkdir ../mounted; unset XDG_STATE_HOME; TMPDIR=$SITE unshare -rm sh -c '
            tools=$(command -v policy-exec); tools=${tools#/tmp/}; mount -t tmpfs none ../mounted
            policy-exec --preset edit -- sh -c "touch made; ls --ignore=${tools%%/*} .."'; ls"#;
        Site::new().sh(script).succeeds().prints("home\nws\nmade\n");
    }
}

#[test]
fn secret_variables_stay_out_unless_they_are_kept() {
    if has_sandbox() {
        let script = r#"echo 'keep-env = ["C_*"]' >p.toml
            A_KEY=1 B_TOKEN=2 C_SECRET=3 d_password=4 E=5 policy-exec --policy p.toml --keep-env B_TOKEN -- \
                sh -c 'echo $A_KEY,$B_TOKEN,$C_SECRET,$d_password,$E'"#;
        Site::new().sh(script).succeeds().prints(",2,3,,5\n");
    }
}

#[test]
fn no_disk_is_among_the_devices() {
    if has_sandbox() {
        let devices = "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero\n";
        Site::new().sh("echo $(policy-exec -- ls /dev)").succeeds().prints(devices);
    }
}
