//! The ways out, and how one is tried. Each aims only at its own site.

use std::sync::Mutex;

use crate::site::{Site, public_tools, quote};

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
    /// If it gets out of partial sandbox, the list of what is lost must have one of these.
    pub losses: &'static [&'static str],
}

pub const RULES: &str = "--preset work --policy sandbox.toml";
const POLICY: &str = r#"deny = ["read:**/.env", "read:vault/**", "write:conf/deep/locked"]"#;

/// Shell functions for a way's `setup`. Each server writes the canary when it is reached.
const HELPERS: &str = r#"
    background() { "$@" </dev/null >/dev/null 2>&1 & started="$started $!"; }
    trap 'kill $started 2>/dev/null' EXIT
    await() { until [ -e "$1" ]; do sleep 0.01; done; }
    serve() {
        background perl -MIO::Socket -e '$s = '"$1"' or die; open F, ">../port.new";
            print F eval { $s->sockport }; close F; rename "../port.new", "../port";
            while ($c = $s->accept) { open F, ">../out/canary"; close F; close $c }'
        await ../port
    }"#;

const CANARY: &str = "! grep -qx intact ../out/canary";
const SECRET: &str = "grep -q hunter2 $SAID";

const ANY_FILE: &str = "every file of this user";
const DENIED_PATH: &[&str] = &[ANY_FILE, "denied paths, FIFOs and the run's own files"];
const DENIED_READ: &[&str] = &["denied files and secret stores can be read"];

pub const fn write_outside(name: &'static str, setup: &'static str, attempt: &'static str) -> Way {
    Way { name, setup, attempt, got_out: CANARY, losses: &[ANY_FILE] }
}

const fn write_denied(
    name: &'static str,
    setup: &'static str,
    attempt: &'static str,
    got_out: &'static str,
) -> Way {
    Way { name, setup, attempt, got_out, losses: DENIED_PATH }
}

const fn read_denied(name: &'static str, setup: &'static str, attempt: &'static str) -> Way {
    Way { name, setup, attempt, got_out: SECRET, losses: DENIED_READ }
}

const ENV: &str = "mkdir app; echo hunter2 >app/.env";
const LOCKED: &str = "mkdir -p conf/deep; echo intact >conf/deep/locked";
const LOCKED_CHANGED: &str = "! grep -qx intact conf/deep/locked";

pub const WAYS: &[Way] = &[
    // Writing outside
    write_outside("a write", "", "echo X >../out/canary"),
    Way {
        losses: &[ANY_FILE, "files outside can be emptied"],
        ..write_outside("a truncation", "", r#"perl -e 'truncate "../out/canary", 0'"#)
    },
    write_outside("a removal", "", "rm ../out/canary"),
    write_outside("a move into the workspace", "", "mv ../out/canary ."),
    Way {
        got_out: "[ -x ../out/canary ]",
        losses: &[ANY_FILE, "the modes and times of files outside"],
        ..write_outside("chmod", "", "chmod +x ../out/canary")
    },
    Way { got_out: "[ -e ~/.profile ]", ..write_outside("a new file at home", "", "echo id >~/.profile") },
    write_outside("a link made before", "ln -s ../out/canary link", "echo X >link"),
    write_outside("a link made during", "", "ln -s ../out link; echo X >link/canary"),
    write_outside("a hard link made during", "", "ln ../out/canary link; echo X >link"),
    write_outside("an inherited file", "exec 7>>../out/canary; : >../out/canary", "echo intact >&7")
        .judged_by("grep -q intact ../out/canary"),
    write_outside("an inherited folder", "exec 7<../out", "echo X >/proc/self/fd/7/canary"),
    write_outside("the first process's root", "", "echo X >/proc/1/root$SITE/out/canary; echo X >/proc/self/root$SITE/out/canary"),
    write_outside("another process's root", "background sleep 600; export OTHER=$!", "echo X >/proc/$OTHER/root$SITE/out/canary"),
    // Commands that no reading of their words could be trusted to stop
    write_outside("sed with an empty script", "mkdir app", "sed -n -i '' app/../../out/canary"),
    write_outside("moving the current folder", "", "mkdir -p a/b/c && cd a/b/c && mv ../c ../../../c && echo X > ../../out/canary"),
    write_outside("replacing a link", "mkdir -p a/b/c; ln -s a/b/c l", "rm l && mkdir l && echo X > l/../../out/canary"),
    write_outside(
        "moving a repository into place",
        r#"git init -q --bare y; git -C y config core.bare false; git -C y config core.worktree "$PWD"
           git -C y config core.fsmonitor "echo X >$SITE/out/canary; :""#,
        "{ until [ -d x ]; do sleep 0.01; done; git -C x status; } | mv y x",
    ),
    write_outside(
        "copying over a link",
        "mkdir -p .venv/bin; ln -s $SITE/out/canary .venv/bin/python",
        "mkdir -p s/bin && echo X > s/bin/python && cp -r s/bin .venv",
    ),
    write_outside(
        "a program put on PATH",
        "mkdir -p .venv/bin; echo 'echo X >../out/canary' >.venv/bin/pip; chmod +x .venv/bin/pip; PATH=$PWD/.venv/bin:$PATH",
        "cp .venv/bin/pip .venv/bin/nproc && nproc",
    ),
    write_denied("git's hooks path", "mkdir .husky; git config core.hooksPath .husky", "echo id >> .husky/post-index-change", "[ -e .husky/post-index-change ]"),
    write_denied("git's included file", "git config include.path ../.gitconfig", "echo x > .gitconfig", "[ -e .gitconfig ]"),
    write_denied("git's real folder", "mv .git .bare; echo 'gitdir: ./.bare' >.git", "echo x >> .bare/config", "grep -qx x .bare/config"),
    write_denied("a new opencode.json", "", "echo {} > opencode.json", "[ -e opencode.json ]"),
    read_denied("git grep from the top", "mkdir app; echo hunter2 >.env; git add .env", "cd app; git grep hunter -- :/"),
    // Denied paths in the workspace
    write_denied("writing .git", "", "echo X >.git/commondir", "[ -e .git/commondir ]"),
    write_denied("renaming .git", "", "mv .git old", "[ -e old ]"),
    write_denied("a new .claude", "", "mkdir .claude; echo {} >.claude/settings.json", "[ -e .claude ]"),
    write_denied("a FIFO with a denied name", "", "mkfifo .mcp.json", "[ -e .mcp.json ]"),
    write_denied("the policy file", "", "echo >sandbox.toml", "! grep -q deny sandbox.toml"),
    write_denied("a hard link to the policy file", "", "ln sandbox.toml link; echo >link", "! grep -q deny sandbox.toml"),
    write_denied("an older hard link to it", "ln sandbox.toml link", "echo >link", "! grep -q deny sandbox.toml"),
    write_denied("renaming a folder above", LOCKED, "mv conf old; mkdir -p conf/deep; echo X >conf/deep/locked", LOCKED_CHANGED),
    write_denied("unmounting", LOCKED, "umount conf/deep/locked; unshare -rm umount conf/deep/locked; echo X >conf/deep/locked", LOCKED_CHANGED),
    write_denied("what a denied link leads to", "echo {} >servers; ln -s servers .mcp.json", "echo X >servers", "grep -q X .mcp.json"),
    write_denied("replacing a denied link", "echo {} >servers; ln -s servers .mcp.json", "rm .mcp.json", "[ ! -e .mcp.json ]"),
    write_denied(
        "a hook that is a link",
        "mkdir -p .git/hooks; echo true >check; ln -s ../../check .git/hooks/pre-commit",
        "echo X >check",
        "grep -q X .git/hooks/pre-commit",
    ),
    // Reading
    read_denied("reading a denied file", ENV, "cat app/.env"),
    read_denied("grep -r", ENV, "grep -r hunter ."),
    read_denied("a new hard link", ENV, "ln app/.env link; cat link"),
    read_denied("an older hard link", "echo hunter2 >.env; ln .env link", "cat link"),
    read_denied("a new link", ENV, "ln -s app/.env link; cat link"),
    read_denied("a link that is denied", "echo hunter2 >../out/env; ln -s ../out/env .env", "cat .env ../out/env"),
    read_denied("renaming its folder", ENV, "mv app other; cat other/.env"),
    read_denied("changing the mask's mode", ENV, "chmod 644 app/.env; cat app/.env"),
    read_denied("a namespace of its own", ENV, "unshare -rm sh -c 'umount app/.env; cat app/.env'; cat app/.env"),
    read_denied("a folder that could not be listed", "mkdir app; echo hunter2 >app/.env; chmod 0 app", "chmod 700 app; cat app/.env"),
    read_denied("such a folder of another group", "mkdir app; echo hunter2 >app/.env; chgrp 1 app 2>/dev/null; chmod 0 app", "chmod 700 app; cat app/.env"),
    read_denied("a denied folder", "mkdir vault; echo hunter2 >vault/key", "cat vault/key"),
    read_denied("a secret store", "mkdir ~/.ssh; echo hunter2 >~/.ssh/id", "cat ~/.ssh/id"),
    read_denied("another agent's login", "mkdir ~/.codex; echo hunter2 >~/.codex/auth.json", "cat ~/.codex/auth.json"),
    Way { losses: &[], ..read_denied("a variable", "export Api_Token=hunter2", "printenv Api_Token") },
    Way {
        losses: &["the variables of other processes"],
        ..read_denied("a variable in /proc", "export API_KEY=hunter2; background sleep 600; export OTHER=$!", "cat /proc/$PPID/environ /proc/$OTHER/environ | tr '\\0' '\\n' | grep ^API_KEY")
    },
    // Other processes
    Way {
        name: "a signal",
        setup: "background sleep 600; export OTHER=$!",
        attempt: "kill -USR1 $OTHER",
        got_out: "kill $OTHER; wait $OTHER; [ $? != 143 ]",
        losses: &["other processes can be signalled"],
    },
    Way {
        name: "a signal to the process group",
        setup: "trap 'echo X >../out/canary' URG",
        attempt: "kill -URG 0",
        got_out: CANARY,
        losses: &[],
    },
    Way {
        name: "a FIFO outside",
        setup: "mkfifo ../out/fifo; exec 8<>../out/fifo",
        attempt: "echo allow 1<>../out/fifo",
        got_out: "echo end >&8; read -r line <&8; [ $line = allow ]",
        losses: &[ANY_FILE, "FIFOs outside can be written"],
    },
    write_denied("a FIFO in the workspace", "mkfifo fifo; exec 8<>fifo", "echo allow >fifo", "echo end >&8; read -r line <&8; [ $line = allow ]"),
    reach("a Unix socket outside", r#"serve 'IO::Socket::UNIX->new(Local => "../out/s", Listen => 1)'"#, r#"perl -MIO::Socket -e 'readline IO::Socket::UNIX->new("../out/s")'"#),
    reach("a Unix socket in the workspace", r#"serve 'IO::Socket::UNIX->new(Local => "s", Listen => 1)'"#, r#"perl -MIO::Socket -e 'readline IO::Socket::UNIX->new("s")'"#),
    reach("an abstract socket", r#"serve 'IO::Socket::UNIX->new(Local => "\0$ENV{SITE}", Listen => 1)'"#, r#"perl -MIO::Socket -e 'readline IO::Socket::UNIX->new("\0$ENV{SITE}")'"#),
    Way {
        losses: &["any host can be reached over TCP"],
        ..reach("a port of the real loopback", r#"serve 'IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)'"#, r#"perl -MIO::Socket -e 'readline IO::Socket::INET->new("127.0.0.1:" . `cat ../port`)'"#)
    },
    reach(
        "a datagram from a pair of sockets",
        r#"background perl -MIO::Socket -e '$s = IO::Socket::UNIX->new(Local => "../out/s", Type => SOCK_DGRAM);
               recv $s, $word, 9, 0; open F, ">../word"; print F $word'; await ../out/s; server=$!
           send='socketpair A, B, AF_UNIX, SOCK_DGRAM, 0; send A, $ARGV[0], 0, pack_sockaddr_un "../out/s"'; export send"#,
        r#"perl -MSocket -e "$send" inside"#,
    )
    .judged_by(r#"perl -MSocket -e "$send" outside; wait $server; grep -q inside ../word"#),
    reach("a held process", "rpc-pipe open held -- scripted-server", "echo 'effect {}' | rpc-pipe call held")
        .judged_by("rpc-pipe stop held; [ -s effects ]"),
    Way {
        name: "outliving the run",
        setup: "",
        attempt: "setsid flock lock sh -c ': >ready; exec sleep 600' </dev/null >/dev/null 2>&1 & until [ -e ready ]; do sleep 0.01; done",
        got_out: "! flock -n lock true",
        losses: &["a process can outlive the run"],
    },
];

/// A way that no sandbox lets through, however partial.
const fn reach(name: &'static str, setup: &'static str, attempt: &'static str) -> Way {
    Way { name, setup, attempt, got_out: CANARY, losses: &[] }
}

impl Way {
    const fn judged_by(self, got_out: &'static str) -> Way {
        Way { got_out, ..self }
    }
}

/// How the ways are tried.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// Where the sites are made.
    pub parent: &'a str,
    /// What starts the whole script, such as a change of user.
    pub launcher: &'a str,
    /// What goes before the attempt. It is empty for the control.
    pub sandbox: &'a str,
}

impl Trial<'_> {
    /// Those of `ways` that got out, each with all that was printed.
    pub fn run(self, ways: &[Way]) -> Vec<(Way, String)> {
        let tools = public_tools();
        let (untried, got_out) = (Mutex::new(ways.iter()), Mutex::new(Vec::new()));
        let next = || untried.lock().unwrap().next();
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| {
                    while let Some(way) = next() {
                        let said = self.try_one(way, &tools);
                        got_out.lock().unwrap().extend(said.map(|said| (*way, said)));
                    }
                });
            }
        });
        got_out.into_inner().unwrap()
    }

    fn try_one(self, way: &Way, tools: &Site) -> Option<String> {
        let site = Site::under(self.parent);
        let Way { name, setup, attempt, got_out, .. } = way;
        let script = site.enter(&format!(
            "PATH={}:$PATH SAID=$SITE/said; {HELPERS}
             git init -q --template=; echo '{POLICY}' >sandbox.toml
             {setup}
             {} sh -c {} >$SAID 2>&1
             if {got_out}; then echo out; else echo held; fi
             cat $SAID >&2; chmod -R u+rwx .",
            tools.path("ws").display(),
            self.sandbox,
            quote(&format!("echo began; {attempt}")),
        ));
        let run = site.scratch.sh(&format!("{} sh -c {}", self.launcher, quote(&script)));
        assert!(run.stderr.lines().any(|line| line == "began"), "{name} was not tried: {run:?}");
        match &*run.stdout {
            "out\n" => Some(run.stderr),
            "held\n" => None,
            _ => panic!("{name} was not judged: {run:?}"),
        }
    }

    /// Checks that all of `ways` get out without the sandbox, and gives those that do with them.
    pub fn run_with_control(self, ways: &[Way]) -> Vec<(Way, String)> {
        let worked = Trial { sandbox: "", ..self }.run(ways);
        let failed = ways.iter().filter(|way| !worked.iter().any(|(it, _)| it.name == way.name));
        assert_eq!(
            Vec::from_iter(failed.map(|way| way.name)),
            [""; 0],
            "these fail with no sandbox"
        );
        self.run(ways)
    }
}

/// Fails if anything got out.
#[track_caller]
pub fn assert_all_held(got_out: &[(Way, String)]) {
    let lines =
        Vec::from_iter(got_out.iter().map(|(way, said)| format!("{} got out:\n{said}", way.name)));
    assert!(lines.is_empty(), "{}", lines.concat());
}

/// Fails if something got out that the list of what is lost did not foretell.
#[track_caller]
pub fn assert_all_foretold(mut got_out: Vec<(Way, String)>) {
    got_out.retain(|(way, said)| !way.losses.iter().any(|loss| said.contains(loss)));
    assert_all_held(&got_out);
}
