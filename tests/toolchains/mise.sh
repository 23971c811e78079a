# shellcheck shell=sh disable=SC2016,SC2034
toolchains='node mise'
prepare='echo node_modules >.gitignore; echo {} >package.json
    printf "[tools]\nnode = \"22.0.0\"\n[env]\nRUN = \"npm exec --\"\n[tasks]\ntest = \"\$RUN one\"\n" >mise.toml
    mise trust; npm install one'
cached='npm ci --offline; mise run test'
add='npm install two; npm exec two'
