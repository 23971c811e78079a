complete -c policy-hook -l allow -d 'Allow what RULE matches: run:WORDS, read:GLOB, write:GLOB, fetch:HOST or tool:NAME' -r
complete -c policy-hook -l ask -d 'Ask about what RULE matches; this beats --allow' -r
complete -c policy-hook -l deny -d 'Deny what RULE may match; this beats both' -r
complete -c policy-hook -l policy -d 'Add the rules of a TOML file' -r -F
complete -c policy-hook -l preset -d 'Add a built-in set of rules' -r -f -a "read-only\t''
edit\t''
work\t''"
complete -c policy-hook -l audit-file -d 'Append each call and its verdict to FILE' -r -F
complete -c policy-hook -s C -d 'The workspace that path rules start from [default: the project\'s root]' -r -F
complete -c policy-hook -l print-settings -d 'Print the settings that install this hook, and change no file'
complete -c policy-hook -s h -l help -d 'Print help'
complete -c policy-hook -s V -l version -d 'Print version'
