complete -c guard-check -l require -d 'QUERY must select something other than null or false' -r
complete -c guard-check -l expect -d 'QUERY must select one value, which prints as TEXT' -r
complete -c guard-check -l expect-json -d 'QUERY must select one value, equal to JSON' -r
complete -c guard-check -l max-record -d 'Refuse a record longer than this' -r
complete -c guard-check -s q -l quiet -d 'Write nothing to stdout'
complete -c guard-check -l keep-going -d 'Read on after a failure, and exit with the worst'
complete -c guard-check -l audit -d 'Print each breach of the guards in a whole trace, or in pairs'
complete -c guard-check -l allow-empty -d 'Accept input with no receipt, observation or reply'
complete -c guard-check -s h -l help -d 'Print help'
complete -c guard-check -s V -l version -d 'Print version'
