# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_rpc_pipe_global_optspecs
    string join \n dialect= protocol= show-handshake stderr= grace= arg= argjson= rawfile= window= keep-going strict notifications until= progress all-pages allow-empty deadline= timeout= on-request= trace= max-record= h/help V/version
end

function __fish_rpc_pipe_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_rpc_pipe_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_rpc_pipe_using_subcommand
    set -l cmd (__fish_rpc_pipe_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l dialect -d 'The protocol: harness, jsonrpc, mcp, lsp or codex; for open, also none' -r -f -a "harness\t''
jsonrpc\t''
mcp\t''
lsp\t''
codex\t''
none\t'Lines that are not read as frames at all'"
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l protocol -d 'MCP: speak only this revision, such as 2026-07-28' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l stderr -d 'The child\'s stderr: keep its end for a failure, or pass it on' -r -f -a "keep\t'Keep the last 8 KiB, and show it on failure'
pass\t'Pass it on as it comes'"
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l grace -d 'Time for the child to end: half after its stdin closes, half after TERM' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l arg -d 'Let {"@get":".NAME"}, and :NAME in a query, be the string TEXT' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l argjson -d 'As --arg, with the value JSON' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l rawfile -d 'As --arg, with the text of FILE' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l window -d 'Keep up to N requests in flight' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l until -d 'After the last reply, read on until this notification' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l deadline -d 'Time for the whole run' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l timeout -d 'Time for each reply' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l on-request -d 'Answer the child\'s own requests: CMD reads one on stdin and prints the result' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l trace -d 'Append every frame, in both directions, to FILE' -r -F
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l max-record -d 'Refuse a record longer than this' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l show-handshake -d 'Print the reply to the built-in handshake'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l keep-going -d 'Go on after a reply whose status is not 0, and report the worst'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l strict -d 'Fail on output that was skipped or mended, and on a child\'s failing exit'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l notifications -d 'Print notifications too, as they come'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l progress -d 'MCP: show progress on stderr, and let it restart --timeout'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l all-pages -d 'MCP: follow a list\'s nextCursor, and print a reply for each page'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -l allow-empty -d 'Accept input that has no step'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -s h -l help -d 'Print help'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -s V -l version -d 'Print version'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -a "open" -d 'Start COMMAND and hold it under NAME'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -a "call" -d 'Send one step, or the steps on stdin, to a held process'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -a "write" -d 'Pass the lines of stdin to a process held with --dialect none'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -a "read" -d 'Print one page of a held process\'s output'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -a "watch" -d 'Print the first line of its output that contains some text'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -a "wait" -d 'Wait until a held process ends, and print how'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -a "stop" -d 'End a held process, and free its name'
complete -c rpc-pipe -n "__fish_rpc_pipe_needs_command" -a "list" -d 'Print one line for each held process'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -l ttl -d 'End it after this long without a caller' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -l keep -d 'How much of its newest output to keep for read and watch' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -l dialect -d 'The protocol: harness, jsonrpc, mcp, lsp or codex; for open, also none' -r -f -a "harness\t''
jsonrpc\t''
mcp\t''
lsp\t''
codex\t''
none\t'Lines that are not read as frames at all'"
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -l protocol -d 'MCP: speak only this revision, such as 2026-07-28' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -l stderr -d 'The child\'s stderr: keep its end for a failure, or pass it on' -r -f -a "keep\t'Keep the last 8 KiB, and show it on failure'
pass\t'Pass it on as it comes'"
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -l grace -d 'Time for the child to end: half after its stdin closes, half after TERM' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -l timeout -d 'Time for each reply' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -l on-request -d 'Answer the child\'s own requests: CMD reads one on stdin and prints the result' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -l trace -d 'Append every frame, in both directions, to FILE' -r -F
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -l max-record -d 'Refuse a record longer than this' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -l show-handshake -d 'Print the reply to the built-in handshake'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand open" -s h -l help -d 'Print help'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l arg -d 'Let {"@get":".NAME"}, and :NAME in a query, be the string TEXT' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l argjson -d 'As --arg, with the value JSON' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l rawfile -d 'As --arg, with the text of FILE' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l window -d 'Keep up to N requests in flight' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l until -d 'After the last reply, read on until this notification' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l deadline -d 'Time for the whole run' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l timeout -d 'Time for each reply' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l on-request -d 'Answer the child\'s own requests: CMD reads one on stdin and prints the result' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l trace -d 'Append every frame, in both directions, to FILE' -r -F
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l max-record -d 'Refuse a record longer than this' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l keep-going -d 'Go on after a reply whose status is not 0, and report the worst'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l strict -d 'Fail on output that was skipped or mended, and on a child\'s failing exit'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l notifications -d 'Print notifications too, as they come'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l progress -d 'MCP: show progress on stderr, and let it restart --timeout'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l all-pages -d 'MCP: follow a list\'s nextCursor, and print a reply for each page'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -l allow-empty -d 'Accept input that has no step'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand call" -s h -l help -d 'Print help'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand write" -l timeout -d 'Give up after this long; some lines may have been passed on' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand write" -l max-record -d 'Refuse a record longer than this' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand write" -l close -d 'Close its stdin afterwards'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand write" -l allow-empty -d 'Accept input that has no line'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand write" -s h -l help -d 'Print help'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand read" -l offset -d 'Start at this byte of its output, such as the last page\'s next' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand read" -l max -d 'The most text to put on the page' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand read" -l wait -d 'If there is nothing yet, wait this long for it' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand read" -s h -l help -d 'Print help'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand watch" -l literal -d 'The text to look for, case and all' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand watch" -l offset -d 'Start at this byte of its output, such as the last match\'s next' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand watch" -l timeout -d 'Give up after this long, and leave it running' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand watch" -s h -l help -d 'Print help'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand wait" -l timeout -d 'Give up after this long, and leave it running' -r
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand wait" -s h -l help -d 'Print help'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand stop" -s h -l help -d 'Print help'
complete -c rpc-pipe -n "__fish_rpc_pipe_using_subcommand list" -s h -l help -d 'Print help'
