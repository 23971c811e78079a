#!/bin/sh
# Usage: run.sh SECONDS [TARGET...]. Runs each fuzz target in turn, and stops at the first finding.
set -eu
cd "$(dirname "$0")"
seconds=$1
shift
# shellcheck disable=SC2046 # one name on each line
[ $# -gt 0 ] || set -- $(cargo fuzz list --fuzz-dir .)

for target; do
    corpus=corpus/$target
    mkdir -p "$corpus"
    case $target in
        codex | claude) cp "../transcripts/$target"/* "$corpus" ;;
        acp) cp ../transcripts/gemini/acp-* "$corpus" ;;
        gemini) cp ../transcripts/gemini/[!a]* "$corpus" ;;
        policy) cp ../../shared/policy/presets/* "$corpus" ;;
        shell) split -l 1 ../tests/fifo-verdict/corpus.txt "$corpus/line" ;;
    esac
    echo "== $target"
    # The parsers have no unsafe code, and without a sanitizer a stable toolchain will do.
    cargo fuzz run --fuzz-dir . --sanitizer none --codegen-units 16 "$target" -- \
        -max_total_time="$seconds" -timeout=10 -rss_limit_mb=1024 -dict=words.dict \
        -verbosity=0 -print_final_stats=1
done
