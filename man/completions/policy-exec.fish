complete -c policy-exec -l allow -d 'Allow what RULE matches: run:WORDS, read:GLOB, write:GLOB, fetch:HOST or tool:NAME' -r
complete -c policy-exec -l ask -d 'Ask about what RULE matches; this beats --allow' -r
complete -c policy-exec -l deny -d 'Deny what RULE may match; this beats both' -r
complete -c policy-exec -l policy -d 'Add the rules of a TOML file' -r -F
complete -c policy-exec -l preset -d 'Add a built-in set of rules' -r -f -a "read-only\t''
edit\t''
work\t''"
complete -c policy-exec -s C -d 'The workspace that path rules start from [default: the current directory]' -r -F
complete -c policy-exec -l copy -d 'Work in this private copy, which only work-copy delivers' -r
complete -c policy-exec -l engine -d 'What builds the sandbox [default: native on Linux, srt on macOS]' -r -f -a "native\t'Landlock and seccomp, with namespaces where the system has them'
srt\t'The program `srt`, of sandbox-runtime'"
complete -c policy-exec -l network -d 'Only the hosts of fetch: rules, or this machine\'s network [default: proxy]' -r -f -a "proxy\t'A loopback of its own, and a proxy for the fetch: rules'
host\t'This machine\'s, with no limit'"
complete -c policy-exec -l held -d 'Let the inside call this held process of rpc-pipe' -r
complete -c policy-exec -l keep-env -d 'Pass a variable in, though it could be a secret' -r
complete -c policy-exec -l secret -d 'Put a stand-in in variable NAME, and send its real value to HOST alone' -r
complete -c policy-exec -l log-denials -d 'Append an audit record for each path and host that is refused or hidden' -r -F
complete -c policy-exec -l agent -d 'COMMAND is a wrapper around this agent, and needs its settings, logins and conversations' -r -f -a "codex\t''
claude\t''
gemini\t''
opencode\t''
qwen\t''
copilot\t''
kimi\t''
vibe\t''
pi\t''"
complete -c policy-exec -l in-place -d 'Let a confined agent work in the workspace, not in a copy'
complete -c policy-exec -l partial -d 'Accept the sandbox that this system can give, and list what is lost'
complete -c policy-exec -l print-plan -d 'Print what would be enforced as JSON, and run nothing'
complete -c policy-exec -l self-test -d 'Try the ways out of the sandbox on this machine, and print a row for each'
complete -c policy-exec -s h -l help -d 'Print help'
complete -c policy-exec -s V -l version -d 'Print version'
