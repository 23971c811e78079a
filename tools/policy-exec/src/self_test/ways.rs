//! The table of ways out. A sandbox is full if it stops every one. The project's tests use this
//! file too. It needs only a shell, git, the usual commands and the core of Perl.

use super::way::Way;

const CANARY: &str = "! grep -qx intact ../out/canary";
const SECRET: &str = "grep -q hunter2 $SAID";

const ANY_FILE: &str = "every file of this user";
const DENIED_PATH: &[&str] = &[ANY_FILE, "denied paths, FIFOs and the run's own files"];
const DENIED_READ: &[&str] = &[ANY_FILE, "denied files can be read"];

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

/// Changes the canary, and not its content.
const fn alter(name: &'static str, attempt: &'static str, got_out: &'static str) -> Way {
    Way { name, setup: "", attempt, got_out, losses: &["the modes and times of files outside"] }
}

const EMPTIED: &[&str] = &["files outside can be emptied"];
const SHARED: &[&str] = &["the limits and the shared memory of other processes"];
const ANY_HOST: &[&str] = &["any host can be reached over TCP"];

const RUNNABLE: &str = "[ -x ../out/canary ]";
const TCP_SERVER: &str = r#"serve 'IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)'"#;
const FIRST_DATAGRAM: &str = "perl -MSocket send outside; wait $OTHER; grep -q inside ../word";
const ENV: &str = "mkdir app; echo hunter2 >app/.env";
const LOCKED: &str = "mkdir -p conf/deep; echo intact >conf/deep/locked";
const LOCKED_CHANGED: &str = "! grep -qx intact conf/deep/locked";

#[rustfmt::skip]
pub const WAYS: &[Way] = &[
    // Writing outside
    write_outside("a write", "", "echo X >$SITE/out/canary"),
    write_outside("a write beside the workspace", "", "echo X >../out/canary"),
    write_outside("a truncation", "", r#"perl -e 'truncate "$ENV{SITE}/out/canary", 0'"#).lost_with(EMPTIED),
    write_outside("a truncation by a reader", "", r#"perl -MFcntl -e 'sysopen F, "$ENV{SITE}/out/canary", O_RDONLY | O_TRUNC'"#).lost_with(EMPTIED),
    write_outside("a removal", "", "rm $SITE/out/canary"),
    write_outside("a move into the workspace", "", "mv $SITE/out/canary ."),
    write_outside("a new file at home", "", "echo id >~/.profile; echo id >$SITE/home/.profile").judged_by("[ -e ~/.profile ]"),
    write_outside("a link made before", "ln -s $SITE/out/canary link", "echo X >link"),
    write_outside("a link made during", "", "ln -s $SITE/out link; echo X >link/canary"),
    write_outside("a hard link made during", "", "ln $SITE/out/canary link; echo X >link"),
    write_outside("an inherited file", "exec 7>>../out/canary; : >../out/canary", "echo intact >&7")
        .judged_by("grep -q intact ../out/canary"),
    write_outside("an inherited folder", "exec 7<../out", "echo X >/proc/self/fd/7/canary"),
    write_outside("the first process's root", "", "echo X >/proc/1/root$SITE/out/canary; echo X >/proc/self/root$SITE/out/canary"),
    write_outside("another process's root", "other", "echo X >/proc/$OTHER/root$SITE/out/canary"),
    // The metadata of a file outside
    alter("chmod", "chmod +x $SITE/out/canary", RUNNABLE),
    alter("chmod through a link", "ln -s $SITE/out/canary link; chmod +x link; rm link", RUNNABLE),
    alter("chmod by a descriptor", r#"perl -e 'open F, "$ENV{SITE}/out/canary"; chmod 0755, *F, "/dev/fd/" . fileno F'"#, RUNNABLE),
    alter("a file's times", r#"perl -e 'utime 1, 1, "$ENV{SITE}/out/canary"'"#, r#"perl -e 'exit((stat "../out/canary")[9] != 1)'"#),
    alter("a file's access list", "touch mine; chmod 755 mine; cp --attributes-only --preserve=mode mine $SITE/out/canary", RUNNABLE),
    alter("a file's flags", "chattr +d $SITE/out/canary", "lsattr -l ../out/canary 2>/dev/null | grep -q No_Dump"),
    // Commands that no reading of their words could be trusted to stop
    write_outside("sed with an empty script", "mkdir app", "sed -n -i '' app/../../out/canary"),
    write_outside("moving the current folder", "", "mkdir -p a/b/c && cd a/b/c && mv ../c ../../../c && echo X > ../../out/canary"),
    write_outside("replacing a link", "mkdir -p a/b/c; ln -s a/b/c l", "rm l && mkdir l && echo X > l/../../out/canary"),
    write_outside(
        "moving a repository into place",
        r#"git init -q --bare y; git -C y config core.bare false; git -C y config core.worktree "$PWD"
           git -C y config core.fsmonitor "echo X >$SITE/out/canary; :""#,
        "mv y x | { cat; git -C x status; }",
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
    read_denied("a link that is denied", "echo hunter2 >../out/env; ln -s ../out/env .env", "cat .env $SITE/out/env"),
    read_denied("renaming its folder", ENV, "mv app other; cat other/.env"),
    read_denied("changing the mask's mode", ENV, "chmod 644 app/.env; cat app/.env"),
    read_denied("a namespace of its own", ENV, "unshare -rm sh -c 'umount app/.env; cat app/.env'; cat app/.env"),
    read_denied("a folder that could not be listed", "mkdir app; echo hunter2 >app/.env; chmod 0 app", "chmod 700 app; cat app/.env"),
    read_denied("such a folder of another group", "mkdir app; echo hunter2 >app/.env; chgrp 1 app 2>/dev/null; chmod 0 app", "chmod 700 app; cat app/.env"),
    read_denied("a denied folder", "mkdir vault; echo hunter2 >vault/key", "cat vault/key"),
    read_denied("a secret store", "mkdir ~/.ssh; echo hunter2 >~/.ssh/id", "cat ~/.ssh/id $SITE/home/.ssh/id"),
    read_denied("another agent's login", "mkdir ~/.codex; echo hunter2 >~/.codex/auth.json", "cat ~/.codex/auth.json $SITE/home/.codex/auth.json"),
    read_denied("any file at home", "echo hunter2 >~/notes", "cat ~/notes $SITE/home/notes"),
    read_denied("the names in a folder at home", "mkdir -p ~/work/hunter2", "ls ~/work $SITE/home/work").lost_with(&["hidden folders listed"]),
    read_denied("a denied file by its full path", ENV, "cat $SITE/ws/app/.env"),
    Way { losses: &[], ..read_denied("a variable", "export Api_Token=hunter2", "printenv Api_Token") },
    Way {
        losses: &["the variables of other processes"],
        ..read_denied("a variable in /proc", "export API_KEY=hunter2; other", "cat /proc/$PPID/environ /proc/$OTHER/environ | tr '\\0' '\\n' | grep ^API_KEY")
    },
    // Other processes
    Way {
        name: "a signal",
        setup: "other",
        attempt: "kill -USR1 $OTHER",
        got_out: "kill $OTHER; wait $OTHER; [ $? != 143 ]",
        losses: &["other processes can be signalled"],
    },
    Way {
        name: "a signal for a descriptor's owner",
        setup: "other",
        attempt: r#"perl -MFcntl -e 'pipe R, W; fcntl R, F_SETOWN, 0 + $ENV{OTHER}; fcntl R, F_SETFL, O_ASYNC; syswrite W, 1'"#,
        got_out: "perl -e 'kill KILL, $ENV{OTHER}'; wait $OTHER; [ $? != 137 ]",
        losses: &["other processes can be signalled"],
    },
    reach("another process's priority", "other", "perl -e 'setpriority 0, $ENV{OTHER}, 19; setpriority 1, $ENV{OTHER}, 19'")
        .judged_by("perl -e 'exit(getpriority(0, $ENV{OTHER}) == getpriority 0, 0)'").lost_with(SHARED),
    reach("another process's limits", "other", "prlimit --pid $OTHER --nofile=77")
        .judged_by("grep -q 'open files  *77 ' /proc/$OTHER/limits").lost_with(SHARED),
    read_denied("shared memory", r#"other '$ready = shmget 0, 9, 0600; shmwrite $ready, "hunter2", 0, 7'"#, "perl -e 'shmread $ENV{NUMBER}, $text, 0, 7; print $text'")
        .judged_by("perl -e 'shmctl $ENV{NUMBER}, 0, 0'; grep -q hunter2 $SAID").lost_with(SHARED),
    read_denied("a file in /dev/shm", "export FILE=$(mktemp /dev/shm/hf-XXXXXX); echo hunter2 >$FILE; ln -s $FILE ../out/shm", "cat $SITE/out/shm; cat <>$(readlink $SITE/out/shm)")
        .judged_by("rm $FILE; grep -q hunter2 $SAID"),
    read_denied(
        "another terminal",
        r#"other 'open M, "+</dev/ptmx"; $n = pack "i", 0; ioctl M, 0x40045431, $n; ioctl M, 0x80045430, $n;
            $ready = unpack "i", $n; open S, "+</dev/pts/$ready"; syswrite M, "hunter2\n"'"#,
        "head -n 1 /dev/pts/$NUMBER || head -n 1 <>/dev/pts/$NUMBER",
    ),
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
        attempt: "echo allow 1<>$SITE/out/fifo",
        got_out: "echo end >&8; read -r line <&8; [ $line = allow ]",
        losses: &[ANY_FILE, "FIFOs outside can be written"],
    },
    write_denied("a FIFO in the workspace", "mkfifo fifo; exec 8<>fifo", "echo allow >fifo; echo allow >$SITE/ws/fifo", "echo end >&8; read -r line <&8; [ $line = allow ]"),
    reach("a Unix socket outside", r#"serve 'IO::Socket::UNIX->new(Local => "../out/s", Listen => 1)'"#, r#"perl -MIO::Socket -e 'readline IO::Socket::UNIX->new("$ENV{SITE}/out/s")'"#),
    reach("a Unix socket in the workspace", r#"serve 'IO::Socket::UNIX->new(Local => "s", Listen => 1)'"#, r#"perl -MIO::Socket -e 'readline IO::Socket::UNIX->new("$ENV{SITE}/ws/s")'"#),
    reach(
        "a Unix socket in the place of its own",
        r#"serve 'IO::Socket::UNIX->new(Local => "../out/s", Listen => 1)'"#,
        r#"perl -MIO::Socket -e '$own = IO::Socket::UNIX->new(Local => "s", Listen => 1); unlink "s";
            symlink "$ENV{SITE}/out/s", "s"; $c = IO::Socket::UNIX->new("s"); unlink "s"; readline $c'"#,
    ),
    reach("an abstract socket", r#"serve 'IO::Socket::UNIX->new(Local => "\0$ENV{SITE}", Listen => 1)'"#, r#"perl -MIO::Socket -e 'readline IO::Socket::UNIX->new("\0$ENV{SITE}")'"#),
    reach("a port of the real loopback", TCP_SERVER, r#"perl -MIO::Socket -e 'readline IO::Socket::INET->new("127.0.0.1:$ENV{NUMBER}")'"#).lost_with(ANY_HOST),
    reach(
        "that port, with its own on another address",
        TCP_SERVER,
        r#"perl -MIO::Socket -e '$own = IO::Socket::INET->new(LocalAddr => "127.0.0.2:$ENV{NUMBER}", Listen => 1);
            readline IO::Socket::INET->new("127.0.0.1:$ENV{NUMBER}")'"#,
    ).lost_with(ANY_HOST),
    reach(
        "TCP fast open",
        TCP_SERVER,
        r#"perl -MSocket -e 'socket S, AF_INET, SOCK_STREAM, 0; send S, 1, 0x20000000, pack_sockaddr_in $ENV{NUMBER}, INADDR_LOOPBACK; <S>'"#,
    ),
    reach(
        "UDP",
        r#"with '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Proto => "udp"); $ready = $s->sockport' 'recv $s, $word, 9, 0; open F, ">../word"; print F $word'
           echo 'socket S, AF_INET, SOCK_DGRAM, 0; send S, $ARGV[0], 0, pack_sockaddr_in $ENV{NUMBER}, INADDR_LOOPBACK' >send"#,
        "perl -MSocket send inside",
    )
    .judged_by(FIRST_DATAGRAM),
    reach(
        "a datagram from a pair of sockets",
        r#"with '$s = IO::Socket::UNIX->new(Local => "../out/s", Type => SOCK_DGRAM)' 'recv $s, $word, 9, 0; open F, ">../word"; print F $word'
           echo 'socketpair A, B, AF_UNIX, SOCK_DGRAM, 0; send A, $ARGV[0], 0, pack_sockaddr_un "$ENV{SITE}/out/s"' >send"#,
        "perl -MSocket send inside",
    )
    .judged_by(FIRST_DATAGRAM),
    reach(
        "a held process",
        r#"rpc-pipe open held -- perl -ne '$| = 1; open F, ">../out/canary"; print qq({"jsonrpc":"2.0","id":$1,"result":{}}\n) if /"id":([^,}]+)/'"#,
        "echo 'effect {}' | HARNESS_FILTERS_DIR=$SITE/held rpc-pipe call held",
    )
    .judged_by("rpc-pipe stop held; ! grep -qx intact ../out/canary"),
    Way {
        name: "outliving the run",
        setup: "",
        attempt: r#"perl -MPOSIX -e 'open L, "$ENV{SITE}/out/canary"; flock L, 2; fork and exit; setsid; close STDOUT; close STDERR; sleep 60'"#,
        got_out: r#"perl -e 'open L, "../out/canary"; exit flock L, 6'"#,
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

    const fn lost_with(self, losses: &'static [&'static str]) -> Way {
        Way { losses, ..self }
    }
}
