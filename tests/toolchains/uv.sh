# shellcheck shell=sh disable=SC2016,SC2034
toolchains=python
prepare='echo .venv >.gitignore
    printf "[project]\nname = \"app\"\nversion = \"1\"\nrequires-python = \">=3.9\"\n" >pyproject.toml
    uv add -q one'
cached='rm -r .venv; uv run -q --offline one'
add='uv add -q two; uv run -q two'
