#!/bin/sh
# decision.sh ANSWER.json
#
# Branches on a typed decision, such as Jev's. The model's text never reaches
# the shell: the word is one of ours, and a doubtful answer is `ask`.
set -eu

next=$(result-validate --choose .answers.next --among look,stop \
    --min-confidence 0.7 --otherwise ask <"$1")
case $next in
look) echo 'Observing again.' ;;
stop) echo 'Done.' ;;
ask) echo 'Too unsure: a person decides.' ;;
esac
