//! Ordinary work gives the same result inside as outside.

use crate::policy_exec::site::{Site, has_sandbox, quote};

const COMMIT: &str = "git init -q; mkdir src; echo one >src/a; git add .
    git -c user.name=Test -c user.email=test@example.test commit -qm First";

#[track_caller]
fn is_unchanged(setup: &str, work: &str, expected: &str) {
    if has_sandbox() {
        for sandbox in ["", "policy-exec --preset work --deny 'read:**/.env' --"] {
            let script = format!("{setup}\n{sandbox} sh -ec {}", quote(work));
            Site::new().sh(&script).succeeds().prints(expected);
        }
    }
}

#[test]
fn git_looks() {
    let work = "echo two >>src/a; git status --short; git diff --numstat; git log --format=%s";
    is_unchanged(COMMIT, work, " M src/a\n1\t0\tsrc/a\nFirst\n");
}

#[test]
fn git_looks_in_a_linked_worktree() {
    let setup = format!("{COMMIT}; git worktree add -q ../linked; cd ../linked");
    is_unchanged(
        &setup,
        "echo two >>src/a; git status --short; git log --format=%s",
        " M src/a\nFirst\n",
    );
}

#[test]
fn make_builds_in_a_path_with_spaces() {
    let setup = r#"mkdir 'a b,c:d' '../t u,v:w'; export TMPDIR="$SITE/t u,v:w"; cd 'a b,c:d'; git init -q
        printf 'all: x y\nx y:\n\t@echo $@ >$@\n' >Makefile"#;
    is_unchanged(
        setup,
        r#"make -j2; f=$(mktemp); echo z >"$f"; cat x y "$f"; rm "$f""#,
        "x\ny\nz\n",
    );
}

#[test]
fn files_move_between_folders_that_are_pinned() {
    let work = r#"touch a/f; perl -e 'rename "a/f", "b/f" or die; link "b/f", "f" or die'; ls f b"#;
    is_unchanged("mkdir -p a/.git b; touch b/.env", work, "f\n\nb:\nf\n");
}

#[test]
fn a_test_serves_on_the_loopback() {
    let work = r#"perl -MIO::Socket -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1);
        $c = IO::Socket::INET->new("localhost:" . $s->sockport); print { $s->accept } "served\n"; print scalar <$c>'"#;
    is_unchanged("", work, "served\n");
}

#[test]
fn programs_have_fifos_terminals_and_shared_memory_of_their_own() {
    let work =
        "mkfifo f; echo piped >f & cat f; exec 3<>/dev/ptmx; rm $(mktemp /dev/shm/hf.XXXXXX)";
    is_unchanged("", work, "piped\n");
}

#[test]
fn an_mcp_server_runs_behind_rpc_pipe() {
    if has_sandbox() {
        let site = Site::new();
        let list = |sandbox| {
            site.sh(&format!("echo tools/list | rpc-pipe --dialect mcp -- {sandbox} scripted-mcp"))
        };
        list("policy-exec --preset edit --").succeeds().prints(&list("").succeeds().stdout);
    }
}
