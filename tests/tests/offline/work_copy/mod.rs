//! Private copies, through `policy-exec --copy` and `work-copy`.

mod broken;
mod hostile;
mod in_place;
mod random;
mod shapes;
mod stopping;
mod user;
mod verbs;

use hf_tests::{Project, Run, Running, can_confine, can_confine_in_place};

/// `in_copy NAME SCRIPT [RULES...]` runs SCRIPT in that copy. `big DIR` makes a folder that is too
/// large to be copied where an overlay can show it. `await FILE` waits for a file.
const FUNCTIONS: &str = r#"
    in_copy() { n=$1 s=$2; shift 2; $LAUNCHER policy-exec --preset work "$@" --copy "$n" -- sh -ec "$s"; }
    big() { mkdir -p "$1" && (cd "$1" && seq 300 | xargs touch); }
    await() { until [ -e "$1" ]; do sleep 0.02; done; }
    set -e
"#;

/// Two commits on `main`, with `src/a`, `src/b`, and rules that ignore `dist` and `*.log`.
const REPOSITORY: &str =
    "git init -qb main; mkdir src; echo a > src/a; printf 'dist/\\n*.log\\n' > .gitignore
    git add .; git commit -qm first; echo b > src/b; git add .; git commit -qm second";

const COPIES: &str = "~/.local/state/harness-filters/copies";

/// The files, and all that git knows.
const STATE: &str = r#"
    find . -name .git -prune -o -printf '%y %m %p %l\n' | LC_ALL=C sort
    find . -name .git -prune -o -type f -exec cksum {} + | LC_ALL=C sort
    git for-each-ref; git symbolic-ref -q HEAD || git rev-parse HEAD; git ls-files -s
    git stash list --format='%H %gs'; git rev-parse -q --verify MERGE_HEAD || :
    git --no-optional-locks status --porcelain
"#;

/// A project, and the way that its sandboxes are built.
struct Place {
    project: Project,
    launcher: &'static str,
}

impl Place {
    /// For work in the workspace itself. `None` if this machine has no namespaces.
    fn in_place(setup: &str) -> Option<Place> {
        can_confine_in_place().then(|| Place::with("", setup))
    }

    /// With the best engine here. `None` if this machine cannot confine.
    fn new(setup: &str) -> Option<Place> {
        can_confine().then(|| Place::with("", setup))
    }

    /// With the copy at the workspace's own path, and at another.
    fn both(setup: &str) -> impl Iterator<Item = Place> {
        let own = can_confine_in_place().then_some("");
        let launchers = own.into_iter().chain(can_confine().then_some("without namespaces"));
        launchers.map(move |launcher| Place::with(launcher, setup))
    }

    fn with(launcher: &'static str, setup: &str) -> Place {
        let place = Place { project: Project::new(), launcher };
        place.sh(setup).exits(0);
        place
    }

    fn start(&self, script: &str) -> Running {
        self.project.start(&format!("LAUNCHER='{}'; {FUNCTIONS}{script}", self.launcher))
    }

    #[track_caller]
    fn sh(&self, script: &str) -> Run {
        self.start(script).finish()
    }

    /// Runs `script`, which may hold any quotes, in the copy `name`.
    #[track_caller]
    fn in_copy(&self, name: &str, script: &str) -> Run {
        std::fs::write(self.project.home().join("script"), script).unwrap();
        self.sh(&format!("in_copy {name} \"$(cat ~/script)\""))
    }

    #[track_caller]
    fn state(&self) -> String {
        self.sh(STATE).succeeds().stdout
    }

    #[track_caller]
    fn row(&self, name: &str) -> serde_json::Value {
        self.sh(&format!("work-copy list --json {name}")).succeeds().records().remove(0)
    }
}
