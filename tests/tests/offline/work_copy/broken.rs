//! An apply that is killed, or that fills the disk, leaves the workspace wholly before or after.

use std::collections::HashMap;

use hf_tests::machine_has;

use crate::work_copy::{Place, REPOSITORY, STATE};

const WORK: &str = "echo changed > src/a; git commit -qam third; git tag v1; git switch -qc topic
    git branch -qD old; echo stashed > src/a; git stash -q
    rm src/b; mkdir src/b; seq 20000 > src/b/inner; git add src; rm -r gone; ln -s src gone; chmod 700 src";

/// Anything of ours, or a lock of git's, that is left in the project.
const LITTER: &str = "find . -name '*work-copy*' -o -name '*.lock'";

struct Prepared {
    place: Place,
    before: String,
    after: String,
}

/// A kept copy, with `~/../saved` to start again from.
fn prepare() -> Option<Prepared> {
    let place = Place::new(&format!(
        "{REPOSITORY}; git branch old; mkdir gone; echo mine > gone/file; rm -r .git/hooks"
    ))?;
    place.in_copy("try", WORK).exits(0);
    place.sh("cp -a ~ ~/../saved").succeeds();
    let before = place.state();
    place.sh("work-copy apply try").exits(0);
    Some(Prepared { after: place.state(), before, place })
}

const RESTORE: &str =
    "cd /; rm -rf ~/project ~/.local; cp -a ~/../saved/project ~/../saved/.local ~; cd ~/project";

impl Prepared {
    /// Whether `state`, which ends with any litter, is the one after.
    #[track_caller]
    fn is_after(&self, state: &str, context: &str) -> bool {
        assert!(
            state == self.before || state == self.after,
            "{context}:\n{state}\nbefore:\n{}",
            self.before
        );
        state == self.after
    }
}

/// Whether a KILL just before this call leaves anything other than one before the next call would.
fn changes_something(call: &str, line: &str) -> bool {
    let changing = "write rename renameat renameat2 unlink unlinkat mkdir mkdirat link linkat symlink symlinkat \
                    fchmod fchownat copy_file_range utimensat wait4";
    let is_changing = changing.split(' ').any(|it| it == call) || line.contains("O_CREAT");
    let is_scratch = line.contains("/try/tmp") || line.contains("/blobs/.tmp");
    is_changing && !is_scratch && !line.contains("pipe:") && !line.contains(" = -1 ")
}

#[test]
fn a_kill_at_any_system_call_leaves_all_or_nothing() {
    let Some(prepared) = prepare().filter(|_| machine_has("strace", "strace -o /dev/null true"))
    else {
        return;
    };
    let place = &prepared.place;
    let trace = place
        .sh(&format!("{RESTORE}; strace -y -o ~/trace work-copy apply try; cat ~/trace"))
        .stdout;
    let (mut counts, mut outcomes) = (HashMap::<&str, u32>::new(), [0, 0]);
    let is_thorough = std::env::var_os("HF_EVERY_CALL").is_some();
    let mut has_begun = false;
    for line in trace.lines() {
        let Some((call, _)) = line.split_once('(') else { continue };
        let number = *counts.entry(call).and_modify(|count| *count += 1).or_insert(1);
        has_begun |= line.contains("/applies");
        if !(is_thorough || has_begun && changes_something(call, line)) {
            continue;
        }
        let run = place.sh(&format!(
            "{RESTORE}; strace -o /dev/null -e trace={call} -e inject={call}:signal=KILL:when={number} work-copy apply try || :
            work-copy log try --path >/dev/null; {STATE}{LITTER}"
        ));
        let is_after = prepared.is_after(&run.exits(0).stdout, line);
        outcomes[usize::from(is_after)] += 1;
        if (outcomes[0] + outcomes[1]) % 8 == 0 {
            place.sh("work-copy apply try").exits(0);
            assert_eq!(place.state(), prepared.after, "{line}");
            place.sh("work-copy undo").exits(0);
            assert_eq!(place.state(), prepared.before, "{line}");
        }
    }
    assert!(outcomes[0] > 20 && outcomes[1] > 5, "too few calls were tried: {outcomes:?}");
}

#[test]
fn each_step_is_forced_to_the_disk_before_the_next() {
    let Some(prepared) = prepare().filter(|_| machine_has("strace", "strace -o /dev/null true"))
    else {
        return;
    };
    let traced = "strace -y -e trace=fsync,/rename -o ~/trace work-copy apply try; cat ~/trace";
    let trace = prepared.place.sh(&format!("{RESTORE}; {traced}")).exits(0).stdout;
    let steps = [
        ("fsync", "/blobs/"),
        ("fsync", "journal.next"),
        ("fsync", "/new-"),
        ("rename", "\"new-"),
        ("fsync", "/project/src>"),
        ("rename", "journal.committed"),
        ("fsync", "/copies/"),
        ("rename", "\"index\""),
    ];
    let mut lines = trace.lines();
    for (call, path) in steps {
        assert!(
            lines.any(|line| line.starts_with(call) && line.contains(path)),
            "{call} {path}:\n{trace}"
        );
    }
}

#[test]
fn a_git_that_is_killed_with_us_leaves_no_lock() {
    let Some(prepared) = prepare().filter(|_| machine_has("strace", "strace -o /dev/null true"))
    else {
        return;
    };
    // The second rename of its transaction is one ref in, with the others still locked.
    let git = r#"case $* in *update-ref*--stdin*)
        strace -o /dev/null -e inject=rename,renameat:signal=KILL:when=2 $REAL "$@" || { kill -9 $PPID; exit 1; } ;;
        *) exec $REAL "$@"; esac"#;
    prepared.place.project.scratch.write_program("git", git);
    let bin = prepared.place.project.scratch.path("bin");
    let killed = format!(
        "{RESTORE}; REAL=$(command -v git) PATH={}:$PATH work-copy apply try",
        bin.display()
    );
    prepared.place.sh(&killed).exits(137);
    assert!(prepared.place.sh(LITTER).stdout.contains("refs/"));
    let state =
        prepared.place.sh(&format!("work-copy list >/dev/null; {STATE}{LITTER}")).exits(0).stdout;
    assert!(!prepared.is_after(&state, "after the recovery"));
}

#[test]
fn a_git_that_dies_while_it_reads_the_copy_loses_no_commit() {
    let Some(prepared) = prepare() else { return };
    let git = r#"case $* in *pack-objects*) kill -9 $$; esac; exec $REAL "$@""#;
    prepared.place.project.scratch.write_program("git", git);
    let bin = prepared.place.project.scratch.path("bin");
    let dying = format!(
        "{RESTORE}; REAL=$(command -v git) PATH={}:$PATH work-copy apply try",
        bin.display()
    );
    prepared.place.sh(&dying).fails(6, "pack-objects");
    assert_eq!(prepared.place.state(), prepared.before);
    prepared.place.sh("work-copy apply try").exits(0);
    assert_eq!(prepared.place.state(), prepared.after);
}

#[test]
fn a_full_disk_leaves_all_or_nothing() {
    let can_mount = || machine_has("a private tmpfs", "unshare -Urm mount -t tmpfs none /mnt");
    let Some(prepared) = prepare().filter(|_| can_mount()) else { return };
    let mut outcomes = [0, 0];
    // The workspace alone is on the small disk, and then the copy too.
    for (disk, free) in ["~/project", "~"]
        .into_iter()
        .flat_map(|disk| (0..18).map(move |step| (disk, step * step * 4)))
    {
        let script = format!(
            "set -e; {RESTORE}; cd /; mount -t tmpfs -o size=8m,mode=755 none {disk}
            cp -a ~/../saved/. ~; cd ~/project
            head -c {free}k /dev/zero > {disk}/.room; cat /dev/zero > {disk}/.filler 2>/dev/null || :; rm {disk}/.room
            said=$(work-copy apply try 2>&1) && echo applied >&2
            rm {disk}/.filler; work-copy log try --path >/dev/null; {STATE}{LITTER}"
        );
        prepared.place.project.scratch.write("script", script);
        let script = prepared.place.project.scratch.path("script");
        let run = prepared.place.sh(&format!("unshare -Urm sh {}", script.display())).exits(0);
        let is_after = prepared.is_after(&run.stdout, &format!("{free} KiB free in {disk}"));
        assert_eq!(
            is_after,
            run.stderr.contains("applied"),
            "the status with {free} KiB free in {disk}"
        );
        outcomes[usize::from(is_after)] += 1;
    }
    assert!(
        outcomes[0] > 4 && outcomes[1] > 4,
        "the disk was never, or always, full: {outcomes:?}"
    );
}
