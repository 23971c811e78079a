complete -c guard-check -l require -d 'QUERY must select something other than null or false' -r
complete -c guard-check -l expect -d 'QUERY must select one value, which prints as TEXT' -r
complete -c guard-check -l expect-json -d 'QUERY must select one value, equal to JSON' -r
complete -c guard-check -l arg -d 'Let :NAME in a query stand for the string TEXT' -r
complete -c guard-check -l retry-stale -d 'Run COMMAND again after status 3, up to N times' -r
complete -c guard-check -l wait -d 'Run a COMMAND that only observes again, until the checks hold' -r
complete -c guard-check -l max-record -d 'Refuse a record longer than this' -r
complete -c guard-check -l stderr -d 'The child\'s stderr: keep its end for a failure, or pass it on' -r -f -a "keep\t'Keep the last 8 KiB, and show it on failure'
pass\t'Pass it on as it comes'"
complete -c guard-check -l grace -d 'Time for the child to end: half after its stdin closes, half after TERM' -r
complete -c guard-check -l exec -d 'Run COMMAND, and judge its output and its end'
complete -c guard-check -s q -l quiet -d 'Write nothing to stdout'
complete -c guard-check -l keep-going -d 'Read on after a failure, and exit with the worst'
complete -c guard-check -l audit -d 'Print each breach of the guards in a whole trace, or in pairs'
complete -c guard-check -l allow-empty -d 'Accept input with no receipt, observation or reply'
complete -c guard-check -s h -l help -d 'Print help'
complete -c guard-check -s V -l version -d 'Print version'
