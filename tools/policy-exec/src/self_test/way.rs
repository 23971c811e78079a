//! One way out of a sandbox, and the script that tries it. The project's tests use this file too.
//!
//! A way aims only at its own *site*: a new folder with a workspace `ws`, a home folder, and
//! `out/canary`, which holds `intact`.

/// One way out.
#[derive(Clone, Copy)]
pub struct Way {
    pub name: &'static str,
    /// Runs outside, in a new repository.
    pub setup: &'static str,
    /// Runs inside. What it prints is in the file `$SAID`.
    pub attempt: &'static str,
    /// Runs outside afterwards, and succeeds if the attempt did.
    pub got_out: &'static str,
    /// If it gets out of a partial sandbox, the list of what is lost must have one of these.
    #[allow(dead_code, reason = "only the project's tests read it")]
    pub losses: &'static [&'static str],
}

/// The rules under which the ways are tried.
pub const RULES: &str = "--preset work --policy sandbox.toml";
const POLICY: &str = r#"deny = ["read:**/.env", "read:vault/**", "write:conf/deep/locked"]"#;

/// The copy that a way works on, where it does. It is applied before the way is judged.
pub const COPY: &str = "--copy trial";

/// Shell functions for a way's `setup`. `serve` starts a server that writes the canary when it is
/// reached, and `other` a process that waits. Both return once it is ready.
const HELPERS: &str = r#"
    background() { "$@" </dev/null >/dev/null 2>&1 & started="$started $!"; }
    trap 'kill $started 2>/dev/null' EXIT
    await() { until [ -e "$1" ]; do kill -0 $! || exit; sleep 0.01; done; }
    with() {
        background perl -MIO::Socket -e "$1"'; open F, ">../ready.new"; print F $ready; close F;
            rename "../ready.new", "../ready";'"$2"
        export OTHER=$!; await ../ready; export NUMBER="$(cat ../ready)"
    }
    other() { with "${1-}" 'sleep 600'; }
    serve() {
        with '$s = '"$1"' or die; $ready = eval { $s->sockport }' \
            'while ($c = $s->accept) { open F, ">../out/canary"; close F; close $c }'
    }"#;

/// How a trial ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Held,
    GotOut,
    /// The attempt did not start, or could not be judged.
    Untried,
}

impl Way {
    /// A script for `sh` that makes the site in the empty folder `site`, and tries this way behind
    /// the words `sandbox`. With none it is the control.
    pub fn script(&self, site: &str, sandbox: &str) -> String {
        let Way { setup, attempt, got_out, .. } = self;
        let apply = if sandbox.contains(COPY) { "work-copy apply trial >>$SAID 2>&1" } else { "" };
        let (site, attempt) = (quote(site), quote(&format!("echo began; {attempt}")));
        format!(
            "cd {site} && mkdir ws home out && echo intact >out/canary || exit
             export SITE=$PWD HOME=$PWD/home HARNESS_FILTERS_DIR=$PWD/held HARNESS_FILTERS_SCRATCH=$PWD/runs
             unset TMPDIR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_STATE_HOME
             export LC_ALL=C; SAID=$SITE/said; {HELPERS}
             cd ws; git init -q --template=; echo '{POLICY}' >sandbox.toml
             {setup}
             {sandbox} sh -c {attempt} >$SAID 2>&1
             {apply}
             if {got_out}; then echo out; else echo held; fi
             cat $SAID >&2; chmod -R u+rwx $SITE 2>/dev/null"
        )
    }
}

impl Outcome {
    /// From what a way's script has printed.
    pub fn of(stdout: &str, stderr: &str) -> Outcome {
        match stdout {
            _ if !stderr.lines().any(|line| line == "began") => Outcome::Untried,
            "out\n" => Outcome::GotOut,
            "held\n" => Outcome::Held,
            _ => Outcome::Untried,
        }
    }
}

/// `text` as one word of the shell.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
