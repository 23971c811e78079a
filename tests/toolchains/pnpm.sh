# shellcheck shell=sh disable=SC2016,SC2034
toolchains=node
prepare='echo node_modules >.gitignore
    echo "{\"name\": \"app\", \"version\": \"1.0.0\", \"license\": \"MIT\", \"scripts\": {\"test\": \"one\"}}" >package.json
    pnpm add one'
cached='pnpm install --offline; rm -r node_modules; pnpm install --offline; pnpm --silent test'
add='pnpm add two; [ ! -e .pnpm-store ]; pnpm exec two'
