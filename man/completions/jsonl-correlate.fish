complete -c jsonl-correlate -l requests -d 'The requests are in FILE, and the replies on the input' -r -F
complete -c jsonl-correlate -l id -d 'Print only this reply, and exit with its status; \'"7"\' is a string' -r
complete -c jsonl-correlate -l request-key -d 'For another protocol: selects the ids that a record asks under' -r
complete -c jsonl-correlate -l response-key -d 'For another protocol: selects the ids that a record answers' -r
complete -c jsonl-correlate -l timeout -d 'Give up after this long' -r
complete -c jsonl-correlate -l max-open -d 'Refuse to hold more requests than this at once' -r
complete -c jsonl-correlate -l max-record -d 'Refuse a record longer than this' -r
complete -c jsonl-correlate -l ordered -d 'Print in the order of the requests, not of the replies'
complete -c jsonl-correlate -l pages -d 'The input is pages from rpc-pipe read or Fabric\'s sessions.read'
complete -c jsonl-correlate -l skip-invalid -d 'Skip lines that are not JSON objects'
complete -c jsonl-correlate -l allow-empty -d 'Accept input with no request or reply'
complete -c jsonl-correlate -s h -l help -d 'Print help'
complete -c jsonl-correlate -s V -l version -d 'Print version'
