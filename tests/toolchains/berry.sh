# shellcheck shell=sh disable=SC2016,SC2034
toolchains='node berry'
prepare='printf ".yarn\n.pnp.*\n" >.gitignore; echo "{\"name\": \"app\"}" >package.json; yarn add one'
cached='rm -r .yarn .pnp.*; yarn install --immutable; yarn one'
add='yarn add two; yarn two'
