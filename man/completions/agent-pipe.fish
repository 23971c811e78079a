complete -c agent-pipe -s p -l print -d 'Send TEXT and any piped stdin, and show the turn as text' -r
complete -c agent-pipe -l prompt -d 'As -p, in any mode, and write the events' -r
complete -c agent-pipe -l prompt-file -d 'Take the prompt from FILE; several are joined' -r -F
complete -c agent-pipe -l image -d 'Send this PNG, JPEG, GIF or WebP image with the first prompt' -r -F
complete -c agent-pipe -l append-system-prompt -d 'Add TEXT to the system prompt' -r
complete -c agent-pipe -l append-system-prompt-file -d 'Add the text of FILE to the system prompt' -r -F
complete -c agent-pipe -l input -d 'Read stdin as one prompt or as control lines, whatever its first line is' -r -f -a "text\t''
jsonl\t''"
complete -c agent-pipe -l timeout -d 'Stop a turn that takes longer than this' -r
complete -c agent-pipe -l idle-timeout -d 'Stop a turn in which the agent is silent for this long' -r
complete -c agent-pipe -l deadline -d 'Time for the whole run, the wait for stdin included' -r
complete -c agent-pipe -l max-steps -d 'Fail when the run goes past N tool calls' -r
complete -c agent-pipe -l max-total-tokens -d 'Fail when the run has used N tokens' -r
complete -c agent-pipe -l max-cost -d 'Fail when the run has cost this much' -r
complete -c agent-pipe -l price -d 'Dollars for a million tokens, if the agent reports no cost' -r
complete -c agent-pipe -l log-file -d 'Append the events to FILE' -r -F
complete -c agent-pipe -l response-fifo -d 'Make the agent ask, and read the verdicts from FIFO' -r -F
complete -c agent-pipe -l ask-timeout -d 'Deny a request that has had no verdict for this long' -r
complete -c agent-pipe -l hard-stop -d 'Always deny what RULE matches, such as \'run:git push *\'' -r
complete -c agent-pipe -l hard-stop-file -d 'Always deny what the hard-stop list of this policy file matches' -r -F
complete -c agent-pipe -l sandbox -d 'Codex\'s sandbox: read-only, workspace-write or danger-full-access' -r -f -a "read-only\t''
workspace-write\t''
danger-full-access\t''"
complete -c agent-pipe -l resume -d 'Continue the agent\'s own session' -r
complete -c agent-pipe -l history-file -d 'Start from this JSON file of OpenAI chat messages' -r -F
complete -c agent-pipe -l model -d 'The model, by the agent\'s name for it' -r
complete -c agent-pipe -s C -d 'The agent\'s working directory' -r -F
complete -c agent-pipe -l add-dir -d 'Another folder that the agent may work in' -r -F
complete -c agent-pipe -l effort -d 'Reasoning effort: low, medium, high or the agent\'s own word' -r
complete -c agent-pipe -l mcp-config -d 'Give the agent the servers of this {"mcpServers":{...}} file' -r -F
complete -c agent-pipe -l schema -d 'The answer must fit this JSON Schema' -r -F
complete -c agent-pipe -l schema-retries -d 'How often to put a misfit back to the agent' -r
complete -c agent-pipe -l session-mode -d 'Set this ACP session mode' -r
complete -c agent-pipe -l auth -d 'Authenticate with this ACP method' -r
complete -c agent-pipe -l events -d 'Also append the events to FILE' -r -F
complete -c agent-pipe -l trace -d 'Append every frame to and from the agent to FILE' -r -F
complete -c agent-pipe -l stderr -d 'The child\'s stderr: keep its end for a failure, or pass it on' -r -f -a "keep\t'Keep the last 8 KiB, and show it on failure'
pass\t'Pass it on as it comes'"
complete -c agent-pipe -l grace -d 'Time for the child to end: half after its stdin closes, half after TERM' -r
complete -c agent-pipe -l max-record -d 'Refuse a record longer than this' -r
complete -c agent-pipe -l confine-policy -d 'Start the agent inside the sandbox of this policy' -r -F
complete -c agent-pipe -l guard -d 'Keep a confined agent from writing FILE' -r -F
complete -c agent-pipe -l copy -d 'Work in this private copy, which only work-copy delivers' -r
complete -c agent-pipe -l engine -d 'What builds the sandbox [default: native on Linux, srt on macOS]' -r -f -a "native\t'Landlock and seccomp, with namespaces where the system has them'
srt\t'The program `srt`, of sandbox-runtime'"
complete -c agent-pipe -l network -d 'Only the hosts of fetch: rules, or this machine\'s network [default: proxy]' -r -f -a "proxy\t'A loopback of its own, and a proxy for the fetch: rules'
host\t'This machine\'s, with no limit'"
complete -c agent-pipe -l held -d 'Let the inside call this held process of rpc-pipe' -r
complete -c agent-pipe -l keep-env -d 'Pass a variable in, though it could be a secret' -r
complete -c agent-pipe -l secret -d 'Put a stand-in in variable NAME, and send its real value to HOST alone' -r
complete -c agent-pipe -l gate -d 'The FIFO of the gate that started this run' -r -F
complete -c agent-pipe -s n -l no-stdin -d 'Leave stdin unread'
complete -c agent-pipe -l require-stdin -d 'Add stdin to the prompt, and fail if it is empty or a failure'
complete -c agent-pipe -l expand -d 'Let the agent act on a leading / and on @file in a prompt'
complete -c agent-pipe -l allow-empty -d 'Succeed even if there is no prompt'
complete -c agent-pipe -l persistent -d 'Serve control lines until stdin ends'
complete -c agent-pipe -l await-judgement -d 'Finish no turn before the FIFO has a verdict on each call that ran unasked'
complete -c agent-pipe -l skip-permissions -d 'Allow whatever the agent asks, except what a hard stop denies'
complete -c agent-pipe -l trust-workspace -d 'Load the working directory\'s own hooks, servers and rules'
complete -c agent-pipe -l save-history -d 'Add each completed turn to the history file'
complete -c agent-pipe -l in-place -d 'Let a confined agent work in the workspace, not in a copy'
complete -c agent-pipe -l partial -d 'Accept the sandbox that this system can give, and list what is lost'
complete -c agent-pipe -s h -l help -d 'Print help (see more with \'--help\')'
complete -c agent-pipe -s V -l version -d 'Print version'
