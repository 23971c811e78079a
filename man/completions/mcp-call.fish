complete -c mcp-call -l held -d 'Use the server that `rpc-pipe open NAME --dialect mcp` holds' -r
complete -c mcp-call -l server -d 'Start the server of this name in the configuration' -r
complete -c mcp-call -l config -d 'The configuration for --server [default: .mcp.json]' -r -F
complete -c mcp-call -l save -d 'Write images and other binary parts to files in DIR' -r -F
complete -c mcp-call -l protocol -d 'Speak only this revision, such as 2026-07-28' -r
complete -c mcp-call -l deadline -d 'Time for the whole run' -r
complete -c mcp-call -l timeout -d 'Time for each reply' -r
complete -c mcp-call -l on-request -d 'Answer the child\'s own requests: CMD reads one on stdin and prints the result' -r
complete -c mcp-call -l trace -d 'Append every frame, in both directions, to FILE' -r -F
complete -c mcp-call -l max-record -d 'Refuse a record longer than this' -r
complete -c mcp-call -l stderr -d 'The child\'s stderr: keep its end for a failure, or pass it on' -r -f -a "keep\t'Keep the last 8 KiB, and show it on failure'
pass\t'Pass it on as it comes'"
complete -c mcp-call -l grace -d 'Time for the child to end: half after its stdin closes, half after TERM' -r
complete -c mcp-call -l json -d 'Print the whole result, or each tool\'s definition, as JSON'
complete -c mcp-call -l progress -d 'Show progress on stderr, and let it restart --timeout'
complete -c mcp-call -s h -l help -d 'Print help'
complete -c mcp-call -s V -l version -d 'Print version'
