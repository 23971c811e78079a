# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_work_copy_global_optspecs
    string join \n C= h/help V/version
end

function __fish_work_copy_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_work_copy_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_work_copy_using_subcommand
    set -l cmd (__fish_work_copy_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c work-copy -n "__fish_work_copy_needs_command" -s C -d 'The workspace [default: the current directory, or the nearest above it that has copies]' -r -F
complete -c work-copy -n "__fish_work_copy_needs_command" -s h -l help -d 'Print help'
complete -c work-copy -n "__fish_work_copy_needs_command" -s V -l version -d 'Print version'
complete -c work-copy -n "__fish_work_copy_needs_command" -f -a "new" -d 'Make a copy for later runs with --copy NAME'
complete -c work-copy -n "__fish_work_copy_needs_command" -f -a "list" -d 'Print a row for each copy, and the totals'
complete -c work-copy -n "__fish_work_copy_needs_command" -f -a "diff" -d 'Print a copy\'s changes, as a patch that git apply takes'
complete -c work-copy -n "__fish_work_copy_needs_command" -f -a "apply" -d 'Bring a copy\'s changes to the workspace, all or none'
complete -c work-copy -n "__fish_work_copy_needs_command" -f -a "branch" -d 'Make a new branch of a copy\'s commits, and one more of what is uncommitted'
complete -c work-copy -n "__fish_work_copy_needs_command" -f -a "undo" -d 'Take back an apply'
complete -c work-copy -n "__fish_work_copy_needs_command" -f -a "mark" -d 'Note a copy\'s changes, so that nothing written later can come out'
complete -c work-copy -n "__fish_work_copy_needs_command" -f -a "rollback" -d 'Put a copy\'s files, refs and index back as they were at its mark'
complete -c work-copy -n "__fish_work_copy_needs_command" -f -a "log" -d 'Print the events that are kept with a copy'
complete -c work-copy -n "__fish_work_copy_needs_command" -f -a "drop" -d 'Remove a copy and its record'
complete -c work-copy -n "__fish_work_copy_using_subcommand new" -l from -d 'Copy this commit and the ignored folders, with no uncommitted work' -r
complete -c work-copy -n "__fish_work_copy_using_subcommand new" -l allow -d 'Allow what RULE matches: run:WORDS, read:GLOB, write:GLOB, fetch:HOST or tool:NAME' -r
complete -c work-copy -n "__fish_work_copy_using_subcommand new" -l ask -d 'Ask about what RULE matches; this beats --allow' -r
complete -c work-copy -n "__fish_work_copy_using_subcommand new" -l deny -d 'Deny what RULE may match; this beats both' -r
complete -c work-copy -n "__fish_work_copy_using_subcommand new" -l policy -d 'Add the rules of a TOML file' -r -F
complete -c work-copy -n "__fish_work_copy_using_subcommand new" -l preset -d 'Add a built-in set of rules' -r -f -a "read-only\t''
edit\t''
work\t''"
complete -c work-copy -n "__fish_work_copy_using_subcommand new" -s C -d 'The workspace that path rules start from [default: the current directory]' -r -F
complete -c work-copy -n "__fish_work_copy_using_subcommand new" -s h -l help -d 'Print help'
complete -c work-copy -n "__fish_work_copy_using_subcommand list" -s C -d 'The workspace [default: the current directory, or the nearest above it that has copies]' -r -F
complete -c work-copy -n "__fish_work_copy_using_subcommand list" -l all -d 'The copies of every workspace'
complete -c work-copy -n "__fish_work_copy_using_subcommand list" -l json -d 'Print JSON lines'
complete -c work-copy -n "__fish_work_copy_using_subcommand list" -s h -l help -d 'Print help'
complete -c work-copy -n "__fish_work_copy_using_subcommand diff" -s C -d 'The workspace [default: the current directory, or the nearest above it that has copies]' -r -F
complete -c work-copy -n "__fish_work_copy_using_subcommand diff" -l stat -d 'Print only the files, and how many lines changed'
complete -c work-copy -n "__fish_work_copy_using_subcommand diff" -s h -l help -d 'Print help'
complete -c work-copy -n "__fish_work_copy_using_subcommand apply" -s C -d 'The workspace [default: the current directory, or the nearest above it that has copies]' -r -F
complete -c work-copy -n "__fish_work_copy_using_subcommand apply" -s h -l help -d 'Print help'
complete -c work-copy -n "__fish_work_copy_using_subcommand branch" -s m -l message -d 'The message of that last commit [default: the prompt\'s first line]' -r
complete -c work-copy -n "__fish_work_copy_using_subcommand branch" -s C -d 'The workspace [default: the current directory, or the nearest above it that has copies]' -r -F
complete -c work-copy -n "__fish_work_copy_using_subcommand branch" -s h -l help -d 'Print help'
complete -c work-copy -n "__fish_work_copy_using_subcommand undo" -s C -d 'The workspace [default: the current directory, or the nearest above it that has copies]' -r -F
complete -c work-copy -n "__fish_work_copy_using_subcommand undo" -s h -l help -d 'Print help'
complete -c work-copy -n "__fish_work_copy_using_subcommand mark" -s C -d 'The workspace [default: the current directory, or the nearest above it that has copies]' -r -F
complete -c work-copy -n "__fish_work_copy_using_subcommand mark" -s h -l help -d 'Print help'
complete -c work-copy -n "__fish_work_copy_using_subcommand rollback" -s C -d 'The workspace [default: the current directory, or the nearest above it that has copies]' -r -F
complete -c work-copy -n "__fish_work_copy_using_subcommand rollback" -s h -l help -d 'Print help'
complete -c work-copy -n "__fish_work_copy_using_subcommand log" -s C -d 'The workspace [default: the current directory, or the nearest above it that has copies]' -r -F
complete -c work-copy -n "__fish_work_copy_using_subcommand log" -l path -d 'Print only the path of their file, to which events can be appended'
complete -c work-copy -n "__fish_work_copy_using_subcommand log" -s h -l help -d 'Print help'
complete -c work-copy -n "__fish_work_copy_using_subcommand drop" -s C -d 'The workspace [default: the current directory, or the nearest above it that has copies]' -r -F
complete -c work-copy -n "__fish_work_copy_using_subcommand drop" -s h -l help -d 'Print help'
