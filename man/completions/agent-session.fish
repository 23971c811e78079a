# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_agent_session_global_optspecs
    string join \n h/help V/version
end

function __fish_agent_session_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_agent_session_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_agent_session_using_subcommand
    set -l cmd (__fish_agent_session_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c agent-session -n "__fish_agent_session_needs_command" -s h -l help -d 'Print help'
complete -c agent-session -n "__fish_agent_session_needs_command" -s V -l version -d 'Print version'
complete -c agent-session -n "__fish_agent_session_needs_command" -f -a "start" -d 'Start AGENT in the background, and return once it can take a prompt'
complete -c agent-session -n "__fish_agent_session_needs_command" -f -a "send" -d 'Queue a prompt, wait, and print its turn as an event stream'
complete -c agent-session -n "__fish_agent_session_needs_command" -f -a "wait" -d 'Wait for a turn, and print it as an event stream'
complete -c agent-session -n "__fish_agent_session_needs_command" -f -a "status" -d 'Print a JSON line for NAME, or for every agent'
complete -c agent-session -n "__fish_agent_session_needs_command" -f -a "approve" -d 'Allow one open request'
complete -c agent-session -n "__fish_agent_session_needs_command" -f -a "deny" -d 'Refuse one open request'
complete -c agent-session -n "__fish_agent_session_needs_command" -f -a "log" -d 'Print all its events'
complete -c agent-session -n "__fish_agent_session_needs_command" -f -a "interrupt" -d 'End the running turn'
complete -c agent-session -n "__fish_agent_session_needs_command" -f -a "stop" -d 'End the agent, and free the name'
complete -c agent-session -n "__fish_agent_session_needs_command" -f -a "chat" -d 'Talk at the terminal, with a held agent or a new one'
complete -c agent-session -n "__fish_agent_session_needs_command" -f -a "serve" -d 'Speak the Agent Client Protocol, with one AGENT for each session'
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l ttl -d 'End it once it has been idle for this long; 0 is never' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l allow -d 'Allow what RULE matches: run:WORDS, read:GLOB, write:GLOB, fetch:HOST or tool:NAME' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l ask -d 'Ask about what RULE matches; this beats --allow' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l deny -d 'Deny what RULE may match; this beats both' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l policy -d 'Add the rules of a TOML file' -r -F
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l preset -d 'Add a built-in set of rules' -r -f -a "read-only\t''
edit\t''
work\t''"
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -s C -d 'The workspace that path rules start from [default: the current directory]' -r -F
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l audit-file -d 'Append each verdict to FILE before it is sent' -r -F
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l copy -d 'Work in this private copy, which only work-copy delivers' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l engine -d 'What builds the sandbox [default: native on Linux, srt on macOS]' -r -f -a "native\t'Landlock and seccomp, with namespaces where the system has them'
srt\t'The program `srt`, of sandbox-runtime'"
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l network -d 'Only the hosts of fetch: rules, or this machine\'s network [default: proxy]' -r -f -a "proxy\t'A loopback of its own, and a proxy for the fetch: rules'
host\t'This machine\'s, with no limit'"
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l held -d 'Let the inside call this held process of rpc-pipe' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l keep-env -d 'Pass a variable in, though it could be a secret' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l secret -d 'Put a stand-in in variable NAME, and send its real value to HOST alone' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l stderr -d 'The child\'s stderr: keep its end for a failure, or pass it on' -r -f -a "keep\t'Keep the last 8 KiB, and show it on failure'
pass\t'Pass it on as it comes'"
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l max-record -d 'Refuse a record longer than this' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l grace -d 'Time for the child to end: half after its stdin closes, half after TERM' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l confine -d 'Also have the kernel hold AGENT to the read, write and fetch rules'
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l in-place -d 'Let a confined agent work in the workspace, not in a copy'
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -l partial -d 'Accept the sandbox that this system can give, and list what is lost'
complete -c agent-session -n "__fish_agent_session_using_subcommand start" -s h -l help -d 'Print help'
complete -c agent-session -n "__fish_agent_session_using_subcommand send" -l timeout -d 'Stop waiting after this long; the turn goes on' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand send" -l no-wait -d 'Print the number of its turn, and return at once'
complete -c agent-session -n "__fish_agent_session_using_subcommand send" -l steer -d 'Redirect the running turn in place of queueing another'
complete -c agent-session -n "__fish_agent_session_using_subcommand send" -s h -l help -d 'Print help'
complete -c agent-session -n "__fish_agent_session_using_subcommand wait" -l turn -d 'The turn [default: the newest]' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand wait" -l timeout -d 'Stop waiting after this long; the turn goes on' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand wait" -s h -l help -d 'Print help'
complete -c agent-session -n "__fish_agent_session_using_subcommand status" -s h -l help -d 'Print help'
complete -c agent-session -n "__fish_agent_session_using_subcommand approve" -s h -l help -d 'Print help'
complete -c agent-session -n "__fish_agent_session_using_subcommand deny" -l reason -d 'Why, for the model and the audit file' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand deny" -s h -l help -d 'Print help'
complete -c agent-session -n "__fish_agent_session_using_subcommand log" -s f -l follow -d 'Go on until the agent ends'
complete -c agent-session -n "__fish_agent_session_using_subcommand log" -s h -l help -d 'Print help'
complete -c agent-session -n "__fish_agent_session_using_subcommand interrupt" -s h -l help -d 'Print help'
complete -c agent-session -n "__fish_agent_session_using_subcommand stop" -s h -l help -d 'Print help'
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l allow -d 'Allow what RULE matches: run:WORDS, read:GLOB, write:GLOB, fetch:HOST or tool:NAME' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l ask -d 'Ask about what RULE matches; this beats --allow' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l deny -d 'Deny what RULE may match; this beats both' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l policy -d 'Add the rules of a TOML file' -r -F
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l preset -d 'Add a built-in set of rules' -r -f -a "read-only\t''
edit\t''
work\t''"
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -s C -d 'The workspace that path rules start from [default: the current directory]' -r -F
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l audit-file -d 'Append each verdict to FILE before it is sent' -r -F
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l copy -d 'Work in this private copy, which only work-copy delivers' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l engine -d 'What builds the sandbox [default: native on Linux, srt on macOS]' -r -f -a "native\t'Landlock and seccomp, with namespaces where the system has them'
srt\t'The program `srt`, of sandbox-runtime'"
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l network -d 'Only the hosts of fetch: rules, or this machine\'s network [default: proxy]' -r -f -a "proxy\t'A loopback of its own, and a proxy for the fetch: rules'
host\t'This machine\'s, with no limit'"
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l held -d 'Let the inside call this held process of rpc-pipe' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l keep-env -d 'Pass a variable in, though it could be a secret' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l secret -d 'Put a stand-in in variable NAME, and send its real value to HOST alone' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l stderr -d 'The child\'s stderr: keep its end for a failure, or pass it on' -r -f -a "keep\t'Keep the last 8 KiB, and show it on failure'
pass\t'Pass it on as it comes'"
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l max-record -d 'Refuse a record longer than this' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l grace -d 'Time for the child to end: half after its stdin closes, half after TERM' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l confine -d 'Also have the kernel hold AGENT to the read, write and fetch rules'
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l in-place -d 'Let a confined agent work in the workspace, not in a copy'
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -l partial -d 'Accept the sandbox that this system can give, and list what is lost'
complete -c agent-session -n "__fish_agent_session_using_subcommand chat" -s h -l help -d 'Print help'
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l socket -d 'Listen on a Unix socket that only this user can reach, in place of stdio' -r -F
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l allow -d 'Allow what RULE matches: run:WORDS, read:GLOB, write:GLOB, fetch:HOST or tool:NAME' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l ask -d 'Ask about what RULE matches; this beats --allow' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l deny -d 'Deny what RULE may match; this beats both' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l policy -d 'Add the rules of a TOML file' -r -F
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l preset -d 'Add a built-in set of rules' -r -f -a "read-only\t''
edit\t''
work\t''"
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -s C -d 'The workspace that path rules start from [default: the current directory]' -r -F
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l audit-file -d 'Append each verdict to FILE before it is sent' -r -F
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l copy -d 'Work in this private copy, which only work-copy delivers' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l engine -d 'What builds the sandbox [default: native on Linux, srt on macOS]' -r -f -a "native\t'Landlock and seccomp, with namespaces where the system has them'
srt\t'The program `srt`, of sandbox-runtime'"
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l network -d 'Only the hosts of fetch: rules, or this machine\'s network [default: proxy]' -r -f -a "proxy\t'A loopback of its own, and a proxy for the fetch: rules'
host\t'This machine\'s, with no limit'"
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l held -d 'Let the inside call this held process of rpc-pipe' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l keep-env -d 'Pass a variable in, though it could be a secret' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l secret -d 'Put a stand-in in variable NAME, and send its real value to HOST alone' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l stderr -d 'The child\'s stderr: keep its end for a failure, or pass it on' -r -f -a "keep\t'Keep the last 8 KiB, and show it on failure'
pass\t'Pass it on as it comes'"
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l max-record -d 'Refuse a record longer than this' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l grace -d 'Time for the child to end: half after its stdin closes, half after TERM' -r
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l confine -d 'Also have the kernel hold AGENT to the read, write and fetch rules'
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l in-place -d 'Let a confined agent work in the workspace, not in a copy'
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -l partial -d 'Accept the sandbox that this system can give, and list what is lost'
complete -c agent-session -n "__fish_agent_session_using_subcommand serve" -s h -l help -d 'Print help'
