complete -c fifo-verdict -l allow -d 'Allow what RULE matches: run:WORDS, read:GLOB, write:GLOB, fetch:HOST or tool:NAME' -r
complete -c fifo-verdict -l ask -d 'Ask about what RULE matches; this beats --allow' -r
complete -c fifo-verdict -l deny -d 'Deny what RULE may match; this beats both' -r
complete -c fifo-verdict -l policy -d 'Add the rules of a TOML file' -r -F
complete -c fifo-verdict -l preset -d 'Add a built-in set of rules' -r -f -a "read-only\t''
edit\t''
work\t''"
complete -c fifo-verdict -s C -d 'The workspace that path rules start from [default: the current directory]' -r -F
complete -c fifo-verdict -l audit-file -d 'Append each verdict to FILE before it is sent' -r -F
complete -c fifo-verdict -l copy -d 'Work in this private copy, which only work-copy delivers' -r
complete -c fifo-verdict -l engine -d 'What builds the sandbox [default: native on Linux, srt on macOS]' -r -f -a "native\t'Landlock and seccomp, with namespaces where the system has them'
srt\t'The program `srt`, of sandbox-runtime'"
complete -c fifo-verdict -l network -d 'Only the hosts of fetch: rules, or this machine\'s network [default: proxy]' -r -f -a "proxy\t'A loopback of its own, and a proxy for the fetch: rules'
host\t'This machine\'s, with no limit'"
complete -c fifo-verdict -l held -d 'Let the inside call this held process of rpc-pipe' -r
complete -c fifo-verdict -l keep-env -d 'Pass a variable in, though it could be a secret' -r
complete -c fifo-verdict -l secret -d 'Put a stand-in in variable NAME, and send its real value to HOST alone' -r
complete -c fifo-verdict -l response-fifo -d 'Attach to an agent that reads its verdicts from this FIFO' -r -F
complete -c fifo-verdict -l log-file -d 'Follow this log in place of stdin; with AGENT, keep the log here' -r -F
complete -c fifo-verdict -l explain -d 'Print the verdict on one request, such as \'run:git push\' or write:src/a.rs' -r
complete -c fifo-verdict -l decider -d 'Ask CMD, not the terminal: the request is its stdin, and only 0 allows' -r
complete -c fifo-verdict -l ask-timeout -d 'Deny what has been asked about for this long' -r
complete -c fifo-verdict -l mapping -d 'Read requests and write verdicts in another program\'s format' -r -F
complete -c fifo-verdict -l max-record -d 'Refuse a record longer than this' -r
complete -c fifo-verdict -l stderr -d 'The child\'s stderr: keep its end for a failure, or pass it on' -r -f -a "keep\t'Keep the last 8 KiB, and show it on failure'
pass\t'Pass it on as it comes'"
complete -c fifo-verdict -l grace -d 'Time for the child to end: half after its stdin closes, half after TERM' -r
complete -c fifo-verdict -l confine -d 'Also have the kernel hold AGENT to the read, write and fetch rules'
complete -c fifo-verdict -l in-place -d 'Let a confined agent work in the workspace, not in a copy'
complete -c fifo-verdict -l partial -d 'Accept the sandbox that this system can give, and list what is lost'
complete -c fifo-verdict -l dry-run -d 'Print the verdict on each recorded request, and send none'
complete -c fifo-verdict -l print-policy -d 'Print the merged rules as a policy file, and do nothing else'
complete -c fifo-verdict -l fail-on-deny -d 'Exit with status 4 if anything was denied'
complete -c fifo-verdict -l allow-empty -d 'Accept empty input'
complete -c fifo-verdict -s h -l help -d 'Print help'
complete -c fifo-verdict -s V -l version -d 'Print version'
