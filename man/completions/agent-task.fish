complete -c agent-task -l prompt-file -d 'Take the task from FILE; several are joined' -r -F
complete -c agent-task -l check -d 'Pass only if this shell command, confined in the attempt\'s copy, gives 0' -r
complete -c agent-task -l rounds -d 'Turns for each attempt to pass the check' -r
complete -c agent-task -l attempts -d 'Attempts for each agent' -r
complete -c agent-task -s j -l jobs -d 'Attempts to run at once [default: all]' -r
complete -c agent-task -l branch -d 'Start from HEAD, and make this branch in the place of applying' -r
complete -c agent-task -l summary -d 'Print an account of the attempts in the place of the answer' -r -f -a "text\t''
markdown\t''
json\t''"
complete -c agent-task -l deadline -d 'Time for the whole job' -r
complete -c agent-task -l max-cost -d 'Dollars for each attempt, over all its rounds' -r
complete -c agent-task -l max-steps -d 'Tool calls for each attempt, over all its rounds' -r
complete -c agent-task -l price -d 'Dollars for a million tokens, if the agent reports no cost' -r
complete -c agent-task -l allow -d 'Allow what RULE matches: run:WORDS, read:GLOB, write:GLOB, fetch:HOST or tool:NAME' -r
complete -c agent-task -l ask -d 'Ask about what RULE matches; this beats --allow' -r
complete -c agent-task -l deny -d 'Deny what RULE may match; this beats both' -r
complete -c agent-task -l policy -d 'Add the rules of a TOML file' -r -F
complete -c agent-task -l preset -d 'Add a built-in set of rules' -r -f -a "read-only\t''
edit\t''
work\t''"
complete -c agent-task -s C -d 'The workspace that path rules start from [default: the current directory]' -r -F
complete -c agent-task -l engine -d 'What builds the sandbox [default: native on Linux, srt on macOS]' -r -f -a "native\t'Landlock and seccomp, with namespaces where the system has them'
srt\t'The program `srt`, of sandbox-runtime'"
complete -c agent-task -l network -d 'Only the hosts of fetch: rules, or this machine\'s network [default: proxy]' -r -f -a "proxy\t'A loopback of its own, and a proxy for the fetch: rules'
host\t'This machine\'s, with no limit'"
complete -c agent-task -l held -d 'Let the inside call this held process of rpc-pipe' -r
complete -c agent-task -l keep-env -d 'Pass a variable in, though it could be a secret' -r
complete -c agent-task -l secret -d 'Put a stand-in in variable NAME, and send its real value to HOST alone' -r
complete -c agent-task -l copy -d 'Work in this private copy, which only work-copy delivers' -r
complete -c agent-task -s n -l no-stdin -d 'Leave stdin unread'
complete -c agent-task -l require-stdin -d 'Add stdin to the task, and fail if it is empty or a failure'
complete -c agent-task -l keep -d 'Apply nothing, and let every attempt finish'
complete -c agent-task -l allow-empty -d 'Let an attempt pass that changed nothing'
complete -c agent-task -l partial -d 'Accept the sandbox that this system can give, and list what is lost'
complete -c agent-task -l in-place -d 'Let a confined agent work in the workspace, not in a copy'
complete -c agent-task -s h -l help -d 'Print help'
complete -c agent-task -s V -l version -d 'Print version'
