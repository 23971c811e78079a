complete -c event-render -l summary -d 'Print only an account of each run: status, cost, commands, files and denials' -r -f -a "text\t''
markdown\t''
json\t''"
complete -c event-render -l max-record -d 'Refuse a record longer than this' -r
complete -c event-render -s f -l follow -d 'Follow FILE until its run finishes, skipping runs that had ended'
complete -c event-render -s v -l verbose -d 'Show tools, permissions and notices even if stderr is not a terminal'
complete -c event-render -l thinking -d 'Show the agent\'s reasoning too, on stderr'
complete -c event-render -l allow-empty -d 'Accept empty input'
complete -c event-render -s h -l help -d 'Print help'
complete -c event-render -s V -l version -d 'Print version'
