#!/bin/sh
# Ordinary work that needs something of the system. It runs inside a sandbox, in a new Python project,
# with old/a.whl in pip's cache. It prints "ok" or "no", a tab and a name for each row.
# harness-systems(7) lists those that fail.
# shellcheck disable=SC2016

export TMPDIR="${TMPDIR:-/tmp}"

row() {
    if said=$(sh -ec "$2" 2>&1 </dev/null); then
        printf 'ok\t%s\n' "$1"
    else
        printf 'no\t%s\n' "$1"
        printf '%s: %s\n' "$1" "$said" >&2
    fi
}

# perl_row NAME PROGRAM
perl_row() {
    PROGRAM=$2 && export PROGRAM
    row "$1" 'perl -MIO::Socket -MPOSIX -e "alarm 100; $PROGRAM"'
}

talk='$s or die $!; $c or die $!; print { $s->accept } "hi\n"; <$c> eq "hi\n" or die'

row git 'echo 1 >a; chmod +x a; git add a; git -c user.name=A -c user.email=a@example.test commit -qm A; git gc -q'
row 'modes and times' 'cd "$(mktemp -d)"; mkdir a; echo 1 >a/f; ln -s f a/l; chmod 751 a/f; touch -h -d @5 a/f a/l
    tar cf t a; mkdir b; tar xpf t -C b; cp -a b/a c; [ "$(stat -c "%a %Y" c/f c/l | xargs)" = "751 5 777 5" ]
    perl -e "truncate q(c/f), 1 or die"; [ "$(wc -c <c/f)" = 1 ]; rm -r "$PWD"'
row 'listing the folders above' 'ls / /var ..'
row 'a package cache' 'cd ~/.cache/pip/wheels; grep -q 1 old/a.whl; rm -r old; mkdir old'
row /tmp 'echo 1 >/tmp/fixed-name; rm /tmp/fixed-name'
perl_row 'Unix sockets' '$s = IO::Socket::UNIX->new(Local => "s", Listen => 1); $s->hostpath eq "s" or die;
    $c = IO::Socket::UNIX->new("$ENV{PWD}/s"); unlink "s"; '"$talk"
perl_row 'abstract sockets' '$s = IO::Socket::UNIX->new(Local => "\0hf-$$-$ENV{PWD}", Listen => 1);
    $c = IO::Socket::UNIX->new("\0hf-$$-$ENV{PWD}"); '"$talk"
perl_row 'Unix datagrams' 'socketpair A, B, AF_UNIX, SOCK_DGRAM, 0 or die $!'
perl_row 'a loopback server' '$s = IO::Socket::INET->new(Listen => 1);
    $c = IO::Socket::INET->new("127.0.0.1:" . $s->sockport); '"$talk"
perl_row 'a port that was found free' '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1"); $p = $s->sockport; close $s;
    for (1, 2) { $s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$p", Listen => 1) or die $!; close $s }
    IO::Socket::INET->new("127.0.0.1:$p") and die'
perl_row 'a client that waits' '$s = IO::Socket::UNIX->new(Local => "q", Listen => 1);
    for (1 .. 5) { fork or exit !IO::Socket::UNIX->new("q") } chmod 0600, "q" or die; $s->accept for 1 .. 5;
    wait, $? and die for 1 .. 5; unlink "q"'
perl_row UDP 'IO::Socket::INET->new(LocalAddr => "127.0.0.1", Proto => "udp") or die $!'
perl_row 'System V memory' '$id = shmget 7, 9, 01600; defined $id or die $!; shmwrite $id, "hi", 0, 2 or die $!;
    shmread shmget(7, 0, 0), $text, 0, 2; $text eq "hi" or die; shmctl $id, 0, 0 or die; defined shmget 7, 0, 0 and die'
perl_row 'signals to its own' 'setpgrp; pipe R, W; unless ($p = fork) { close $_ for STDOUT, STDERR, W; sleep 100 } close W; <R>;
    setpriority 0, $p, 19 or die $!; $SIG{TERM} = "IGNORE"; kill TERM, 0 or die $!; wait; $? == 15 or die'
row timeout 'timeout 0.5 sh -c "sleep 100 & wait" 2>/dev/null | timeout 20 cat'
row 'pseudo-terminals' 'script -qec "tty; echo hi >/dev/stderr" /dev/null | grep -q ^hi'
row 'a held process' 'export HARNESS_FILTERS_DIR=$TMPDIR/held; rpc-pipe open a -- scripted-server
    echo "echo {}" | rpc-pipe call a; rpc-pipe stop a'
[ "${1-}" != quick ] || exit 0

# cat keeps the server up: one that is ending leaves a client waiting.
row tmux 'tmux="tmux -S $TMPDIR/tmux"; $tmux new -d "echo 1 >$TMPDIR/ran; tmux wait -S ran; cat"
    timeout 60 $tmux wait ran; $tmux kill-server; rm "$TMPDIR/ran"'
row "Python's processes" 'cat >"$TMPDIR/pool.py" <<END
import multiprocessing
from multiprocessing.shared_memory import SharedMemory
if __name__ == "__main__":
    context = multiprocessing.get_context("forkserver")
    with context.Pool(1) as pool, context.Manager() as manager:
        assert pool.map(abs, manager.list([-1])) == [1]
    memory = SharedMemory(create=True, size=9)
    SharedMemory(memory.name).unlink()
END
    /usr/bin/python3 "$TMPDIR/pool.py"; rm "$TMPDIR/pool.py"'
row "git's credential cache" 'cache="git credential-cache --socket $TMPDIR/cache/s"; mkdir -m 700 "$TMPDIR/cache"
    printf "url=https://a:b@example.test\n" | $cache store >/dev/null 2>&1
    echo url=https://example.test | $cache get | grep -qx password=b; $cache exit'
row ssh-agent 'ssh-agent -a "$TMPDIR/agent" sh -c "ssh-add -l; [ \$? = 1 ]"'
