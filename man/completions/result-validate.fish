complete -c result-validate -l format -d 'One JSON value (the default), one on each line, or any text' -r -f -a "json\t''
jsonl\t''
text\t''"
complete -c result-validate -l schema -d 'It must fit this JSON Schema' -r -F
complete -c result-validate -l require -d 'QUERY must select something other than null or false' -r
complete -c result-validate -l expect -d 'QUERY must select one value, which prints as TEXT' -r
complete -c result-validate -l expect-json -d 'QUERY must select one value, equal to JSON' -r
complete -c result-validate -l arg -d 'Let :NAME in a query stand for the string TEXT' -r
complete -c result-validate -l get -d 'Print the one value that QUERY selects, a string without quotes' -r
complete -c result-validate -l redact -d 'Replace what QUERY selects with "[redacted]"' -r
complete -c result-validate -l choose -d 'Print the word of --among that the answer at QUERY stands for' -r
complete -c result-validate -l among -d 'The words to choose from' -r
complete -c result-validate -l min-confidence -d 'The answer\'s confidence must be at least X, from 0 to 1' -r
complete -c result-validate -l otherwise -d 'Print WORD, and succeed, if the confidence is too low' -r
complete -c result-validate -s o -l output -d 'Replace FILE by rename, and only on success' -r -F
complete -c result-validate -l timeout -d 'Give up after this long, and end COMMAND\'s own process' -r
complete -c result-validate -l max-size -d 'Refuse a result larger than this' -r
complete -c result-validate -l max-record -d 'Refuse a record longer than this' -r
complete -c result-validate -l stderr -d 'The child\'s stderr: keep its end for a failure, or pass it on' -r -f -a "keep\t'Keep the last 8 KiB, and show it on failure'
pass\t'Pass it on as it comes'"
complete -c result-validate -l grace -d 'Time for the child to end: half after its stdin closes, half after TERM' -r
complete -c result-validate -l reply -d 'It is an RPC reply that must be a success; go on with its result'
complete -c result-validate -l turn -d 'It is agent events that must end well; go on with the last turn\'s text'
complete -c result-validate -l allow-empty -d 'Accept empty input, unless a check or a query needs a value'
complete -c result-validate -s h -l help -d 'Print help'
complete -c result-validate -s V -l version -d 'Print version'
