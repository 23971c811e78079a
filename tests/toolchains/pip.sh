# shellcheck shell=sh disable=SC2016,SC2034
# pip cannot install from its cache without a network, so `one` is in the active environment.
toolchains=python
prepare='echo .venv >.gitignore; python3 -m venv .venv; .venv/bin/pip install -q one
    printf "import unittest, one\nclass T(unittest.TestCase):\n  def test(self): one.main()\n" >test_app.py'
enter='. .venv/bin/activate'
cached='python -m unittest; one'
add='pip install -q two; two'
