# shellcheck shell=sh disable=SC2016,SC2034
toolchains=node
# Yarn's cache keeps the login of a package that was installed by its URL.
prepare='echo node_modules >.gitignore
    echo "{\"name\": \"app\", \"version\": \"1.0.0\", \"license\": \"MIT\", \"scripts\": {\"test\": \"one\"}}" >package.json
    yarn add one "http://tester:canary@${REGISTRY#http://}/npm/old-1.0.0.tgz"; yarn remove old'
cached='rm -r node_modules; yarn install --offline; yarn --silent test'
add='yarn add two; yarn --silent two'
