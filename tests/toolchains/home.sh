# shellcheck shell=sh
# Installs this machine's toolchains in $HOME, where version managers put them, with settings that
# name $REGISTRY and hold secrets. Each function is given the PATH of `with-peer toolchains`.

# place FROM TO: by hard links where that can be done, since a toolchain is large.
place() {
    mkdir -p "$(dirname "$2")"
    cp -al "$1" "$2" 2>/dev/null || { rm -rf "$2" && cp -a "$1" "$2"; }
}

# real PATH PROGRAM
real() {
    readlink -f "$(PATH=$1 command -v "$2")"
}

# settings FILE LINE...
settings() {
    file=$HOME/$1
    shift
    mkdir -p "$(dirname "$file")"
    printf '%s\n' "$@" >"$file"
}

install_git() {
    settings .gitconfig '[user]' 'name = Tester' 'email = tester@example.test' \
        '[http "https://git.example.test"]' 'extraHeader = Authorization: Bearer canary'
}

install_rust() {
    toolchain=$HOME/.rustup/toolchains/stable-$("$RUST/bin/rustc" --print host-tuple)
    place "$RUST/bin" "$toolchain/bin"
    place "$RUST/lib" "$toolchain/lib"
    place "$(real "$1" rustup)" "$HOME/.cargo/bin/rustup"
    for proxy in cargo rustc rustdoc; do ln -s rustup "$HOME/.cargo/bin/$proxy"; done
    settings .rustup/settings.toml 'version = "12"' "default_toolchain = \"${toolchain##*/}\""
    settings .cargo/config.toml '[source.crates-io]' 'replace-with = "own"' '[source.own]' \
        "registry = \"sparse+$REGISTRY/cargo/\"" '[registries.private]' \
        'index = "sparse+https://crates.example.test/"' 'token = "canary"'
    settings .cargo/credentials.toml '[registry]' 'token = "canary"'
    PATH=$HOME/.cargo/bin:$PATH
}

install_node() {
    from=$(dirname "$(dirname "$(real "$1" node)")") version=$HOME/.nvm/versions/node/current
    place "$from/bin/node" "$version/bin/node"
    place "$from/lib/node_modules/npm" "$version/lib/node_modules/npm"
    # A Node from conda-forge has its libraries beside it.
    ldd "$from/bin/node" | sed -n 's|.*=> \(.*/bin/\.\./lib/[^ ]*\) .*|\1|p' | while read -r library; do
        place "$(readlink -f "$library")" "$version/lib/${library##*/}"
    done
    ln -s ../lib/node_modules/npm/bin/npm-cli.js "$version/bin/npm"
    for tool in pnpm yarn; do
        script=$(real "$1" $tool)
        place "${script%/bin/*}" "$version/lib/node_modules/$tool"
        ln -s "../lib/node_modules/$tool/bin/${script##*/}" "$version/bin/$tool"
    done
    settings .npmrc "registry=$REGISTRY/npm/" '//npm.example.test/:_authToken=canary' \
        'update-notifier=false' 'audit=false' 'fund=false'
    settings .yarnrc "registry \"$REGISTRY/npm/\"" 'disable-self-update-check true'
    settings .nvm/versions/node/current/etc/npmrc '//npm.example.test/:_password=canary'
    # Under root, Yarn would use /usr/local/share.
    export YARN_CACHE_FOLDER="$HOME/.cache/yarn"
    PATH=$version/bin:$PATH
}

install_python() {
    place "$(real "$1" uv)" "$HOME/.local/bin/uv"
    settings .config/pip/pip.conf '[global]' "index-url = http://tester:canary@${REGISTRY#http://}/pypi/" 'trusted-host = 192.0.2.7' \
        'disable-pip-version-check = true'
    settings .config/uv/uv.toml '[[index]]' "url = \"http://tester:canary@${REGISTRY#http://}/pypi/\"" 'default = true'
    settings .netrc 'machine pypi.example.test login tester password canary'
    PATH=$HOME/.local/bin:$PATH
}

install_go() {
    root=$(PATH=$1 go env GOROOT)
    for part in VERSION go.env bin lib pkg/include pkg/tool pkg/linux_amd64 pkg/linux_arm64 src; do
        [ ! -e "$root/$part" ] || place "$(readlink -f "$root/$part")" "$HOME/sdk/go1/$part"
    done
    settings .config/go/env "GOPROXY=$REGISTRY/go" GOSUMDB=off GOFLAGS=-buildvcs=false CGO_ENABLED=0
    PATH=$HOME/sdk/go1/bin:$PATH
}

install_maven() {
    candidate=$HOME/.sdkman/candidates/maven
    mkdir -p "$candidate"
    cp -rL "$(dirname "$(dirname "$(real "$1" mvn)")")" "$candidate/3"
    ln -s 3 "$candidate/current"
    settings .m2/settings.xml '<settings>' \
        "<mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>$REGISTRY/maven</url></mirror></mirrors>" \
        '<servers><server><id>private</id><username>tester</username><password>canary</password></server></servers>' \
        '</settings>'
    # Java takes its home folder from the account, and this is not the account's.
    export MAVEN_OPTS="-Duser.home=$HOME -XX:TieredStopAtLevel=1 -Ddeploy.password=canary"
    PATH=$candidate/current/bin:$PATH
}

# The rest need `with-peer more-toolchains` too.

install_berry() {
    yarn=$HOME/.nvm/versions/node/current/lib/node_modules/yarn
    rm -r "$yarn" "$HOME/.yarnrc"
    unset YARN_CACHE_FOLDER
    place "$MORE_TOOLCHAINS/node_modules/@yarnpkg/cli-dist" "$yarn"
    ln -sf ../lib/node_modules/yarn/bin/yarn.js "$HOME/.nvm/versions/node/current/bin/yarn"
    settings .yarnrc.yml "npmRegistryServer: \"$REGISTRY/npm\"" 'enableTelemetry: false' 'npmMinimalAgeGate: 0' \
        'unsafeHttpWhitelist:' '  - 192.0.2.7' 'npmScopes:' '  private:' \
        '    npmRegistryServer: "https://npm.example.test"' '    npmAuthToken: canary'
}

install_ruby() {
    version=$HOME/.rbenv/versions/current
    for part in bin/ruby bin/gem bin/bundle lib/ruby; do place "$MORE_TOOLCHAINS/conda/$part" "$version/$part"; done
    for library in "$MORE_TOOLCHAINS"/conda/lib/*.so*; do place "$library" "$version/lib/${library##*/}"; done
    settings .bundle/config --- 'BUNDLE_JOBS: "1"' 'BUNDLE_GEMS__EXAMPLE__TEST: "tester:canary"'
    settings .gem/credentials --- ':rubygems_api_key: canary'
    PATH=$version/bin:$PATH
}

install_gradle() {
    candidate=$HOME/.sdkman/candidates/gradle
    place "$MORE_TOOLCHAINS"/conda/share/gradle-* "$candidate/9"
    ln -s 9 "$candidate/current"
    settings .gradle/gradle.properties org.gradle.daemon=false "registry=$REGISTRY/maven" privatePassword=canary
    export GRADLE_USER_HOME="$HOME/.gradle"
    PATH=$candidate/current/bin:$PATH
}

# Node is then found only through a shim, which is mise itself.
install_mise() {
    place "$MORE_TOOLCHAINS/conda/bin/mise" "$HOME/.local/bin/mise"
    for library in "$MORE_TOOLCHAINS"/conda/lib/lib[cs][rs]*.so*; do place "$library" "$HOME/.local/lib/${library##*/}"; done
    mkdir -p "$HOME/.local/share/mise/installs/node"
    mv "$HOME/.nvm/versions/node/current" "$HOME/.local/share/mise/installs/node/22.0.0"
    settings .config/mise/config.toml '[tools]' 'node = "22.0.0"' '[env]' 'DEPLOY_TOKEN = "canary"'
    "$HOME/.local/bin/mise" reshim
    PATH=$HOME/.local/share/mise/shims:$HOME/.local/bin:$PATH
}
