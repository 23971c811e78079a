# shellcheck shell=sh disable=SC2016,SC2034
toolchains=node
# npm's cache keeps the login of a package that was installed by its URL.
prepare='echo node_modules >.gitignore
    echo "{\"name\": \"app\", \"version\": \"1.0.0\", \"license\": \"MIT\", \"scripts\": {\"test\": \"one\"}}" >package.json
    npm install one; npm cache add "http://tester:canary@${REGISTRY#http://}/npm/old-1.0.0.tgz"'
cached='npm ci --offline; npm test --silent'
add='npm install two; npm exec --offline two'
