# shellcheck shell=sh disable=SC2016,SC2034
# An install runs husky, which sets git's hooks up anew.
toolchains=node
prepare='echo node_modules >.gitignore; cp -rL "$HUSKY_PACKAGE" husky
    echo "{\"name\": \"app\", \"scripts\": {\"prepare\": \"husky\", \"test\": \"one\"}}" >package.json
    npm install one ./husky; npm run prepare; echo "echo checked" >.husky/pre-commit'
cached='npm ci --offline; npm test --silent'
add='npm install two; git commit -qam Second 2>&1 | grep -q checked; npm exec --offline two'
