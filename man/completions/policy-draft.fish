complete -c policy-draft -l allow -d 'Allow what RULE matches: run:WORDS, read:GLOB, write:GLOB, fetch:HOST or tool:NAME' -r
complete -c policy-draft -l ask -d 'Ask about what RULE matches; this beats --allow' -r
complete -c policy-draft -l deny -d 'Deny what RULE may match; this beats both' -r
complete -c policy-draft -l policy -d 'Add the rules of a TOML file' -r -F
complete -c policy-draft -l preset -d 'Add a built-in set of rules' -r -f -a "read-only\t''
edit\t''
work\t''"
complete -c policy-draft -s C -d 'The workspace that path rules start from [default: the current directory]' -r -F
complete -c policy-draft -l max-record -d 'Refuse a record longer than this' -r
complete -c policy-draft -l allow-empty -d 'Accept empty input'
complete -c policy-draft -s h -l help -d 'Print help'
complete -c policy-draft -s V -l version -d 'Print version'
