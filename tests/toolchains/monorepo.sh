# shellcheck shell=sh disable=SC2016,SC2034
# The workspace is one package, whose dependencies lie at the top of the repository.
toolchains=node
prepare='printf "node_modules\n.env\n" >.gitignore; mkdir -p packages/app packages/other
    echo "{\"workspaces\": [\"packages/*\"]}" >package.json
    echo "{\"name\": \"app\", \"scripts\": {\"test\": \"one\"}}" >packages/app/package.json
    echo canary >packages/other/.env; npm install -w app one'
enter='cd packages/app'
cached='git status --short; git log --oneline -- .; npm test --silent'
add='npm install --workspaces=false two; node_modules/.bin/two'
