# shellcheck shell=sh disable=SC2016,SC2034
# Gems go into Ruby's own install, as under rbenv.
toolchains=ruby
prepare='echo "source \"$REGISTRY/ruby\"" >Gemfile; bundle add one'
cached='bundle install --local; bundle exec ruby -e "require %(one)"'
add='bundle add two; bundle exec ruby -e "require %(two)"'
