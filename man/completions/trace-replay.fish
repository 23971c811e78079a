complete -c trace-replay -l run -d 'Which run to play, from 1, where several were appended to TRACE' -r
complete -c trace-replay -l timeout -d 'Give up on a frame that the trace has in the middle of a turn or a call' -r
complete -c trace-replay -l max-record -d 'Refuse a record longer than this' -r
complete -c trace-replay -s h -l help -d 'Print help'
complete -c trace-replay -s V -l version -d 'Print version'
