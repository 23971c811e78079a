complete -c agent-pipe -s p -l print -d 'Send TEXT, followed by any piped stdin, and show the turn as text' -r
complete -c agent-pipe -l prompt-file -d 'Take the prompt from FILE; several are joined' -r -F
complete -c agent-pipe -l input -d 'Read stdin as one prompt or as control lines, whatever its first line is' -r -f -a "text\t''
jsonl\t''"
complete -c agent-pipe -l log-file -d 'Append the events to FILE' -r -F
complete -c agent-pipe -l response-fifo -d 'Make the agent ask, and read the verdicts from FIFO' -r -F
complete -c agent-pipe -l ask-timeout -d 'Deny a request that has had no verdict for this long' -r
complete -c agent-pipe -l hard-stop -d 'Always deny what RULE matches, such as \'run:git push *\'' -r
complete -c agent-pipe -l hard-stop-file -d 'Always deny what the hard-stop list of this policy file matches' -r -F
complete -c agent-pipe -l sandbox -d 'Codex\'s sandbox: read-only, workspace-write or danger-full-access' -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c agent-pipe -l resume -d 'Continue the agent\'s own session' -r
complete -c agent-pipe -l history-file -d 'Start from this JSON array of OpenAI chat messages' -r -F
complete -c agent-pipe -l model -d 'The model, by the agent\'s name for it' -r
complete -c agent-pipe -s C -d 'The agent\'s working directory' -r -F
complete -c agent-pipe -l timeout -d 'Stop a turn that takes longer than this' -r
complete -c agent-pipe -l idle-timeout -d 'Stop a turn in which the agent is silent for this long' -r
complete -c agent-pipe -l trace -d 'Append every frame to and from the agent to FILE' -r -F
complete -c agent-pipe -l stderr -d 'The child\'s stderr: keep its end for a failure, or pass it on' -r -f -a "keep\t'Keep the last 8 KiB, and show it on failure'
pass\t'Pass it on as it comes'"
complete -c agent-pipe -l grace -d 'Time for the child to end: half after its stdin closes, half after TERM' -r
complete -c agent-pipe -l max-record -d 'Refuse a record longer than this' -r
complete -c agent-pipe -s n -l no-stdin -d 'With -p, leave stdin unread'
complete -c agent-pipe -l expand -d 'Let the agent act on a leading / and on @file in a prompt'
complete -c agent-pipe -l allow-empty -d 'Succeed even if there is no prompt'
complete -c agent-pipe -l persistent -d 'Serve control lines until stdin ends'
complete -c agent-pipe -l skip-permissions -d 'Allow whatever the agent asks, except what a hard stop denies'
complete -c agent-pipe -l trust-workspace -d 'Load the working directory\'s own hooks, servers and permission rules'
complete -c agent-pipe -l save-history -d 'Add each completed turn to the history file, as --persistent does'
complete -c agent-pipe -s h -l help -d 'Print help'
complete -c agent-pipe -s V -l version -d 'Print version'
