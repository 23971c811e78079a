#!/bin/sh
# deb.sh PACKAGE FIXTURES
#
# Installs the Debian package with dpkg, runs the demo from it, and removes it: once with no AppArmor,
# and once with the files of AppArmor 4, whose parser must accept the profile. Nothing is loaded into
# the kernel, and the system's folders are overlays that vanish. Needs root, Debian and x86-64.
set -eu
package=$(realpath "$1") fixtures=$(realpath "$2") repo=$PWD
PATH=$PATH:/usr/sbin:/sbin

fail() {
    echo "deb.sh: $*" >&2
    exit 1
}

# Debian 12 has AppArmor 3, so this takes that of Debian 13, and the C library to run it with.
download_apparmor() {
    # shellcheck disable=SC2016 # These are apt's variables.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    echo "deb $mirror trixie main" >sources.list
    mkdir -p lists/partial
    set -- -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- -o APT::Sandbox::User=root \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$PWD"
    apt-get "$@" update
    apt-get "$@" download apparmor libc6
    for deb in *.deb; do dpkg-deb -x "$deb" files; done
}

if [ -z "${work-}" ]; then
    work=$(mktemp -d /tmp/hf-deb.XXXXXX)
    trap 'rm -rf "$work"' EXIT
    chmod 755 "$work"
    (cd "$work" && download_apparmor)
    work=$work unshare --mount sh "$0" "$@"
    exit
fi

cd "$work"
cp "$fixtures/practice-server" "$fixtures/scripted-agent" "$repo/docs/recipes/demo.sh" .
for folder in /etc /usr /var/lib/dpkg; do
    mkdir -p "upper$folder" "work$folder"
    mount -t overlay -o "lowerdir=$folder,upperdir=$work/upper$folder,workdir=$work/work$folder" none "$folder"
done
# So that no AppArmor of this machine's is used, and the manual is not left out as in a slim image.
rm -rf /etc/apparmor.d /usr/bin/aa-enabled /etc/dpkg/dpkg.cfg.d/*
profile=/etc/apparmor.d/harness-filters

dpkg_quietly() {
    dpkg --no-triggers --log=/dev/null "$@" >/dev/null
}

remove() {
    dpkg_quietly --remove harness-filters
    left=$(find upper/usr upper/etc \( -type f -o -type l \) -not -path '*/abi/*')
    [ -z "$left" ] || fail "the package left $left"
}

dpkg_quietly --install "$package"
[ ! -L $profile ] || fail 'the profile was enabled with no AppArmor 4'
for tool in "$repo"/tools/*; do
    tool=${tool##*/}
    ls "/usr/bin/$tool" "/usr/share/man/man1/$tool.1.gz" "/usr/share/bash-completion/completions/$tool" \
        "/usr/share/zsh/vendor-completions/_$tool" "/usr/share/fish/vendor_completions.d/$tool.fish" >/dev/null
done
setpriv --reuid nobody --regid nogroup --clear-groups env -i PATH="/usr/bin:/bin:$work" sh demo.sh >shown
grep -q '^== The sandbox' shown || fail 'the demo did not show the sandbox'
remove

mkdir /etc/apparmor.d
cp -R files/etc/apparmor.d/abi /etc/apparmor.d
dpkg_quietly --install "$package"
libraries=files/usr/lib/x86_64-linux-gnu
parse() {
    $libraries/ld-linux-x86-64.so.2 --library-path $libraries files/usr/sbin/apparmor_parser --config-file /dev/null \
        --skip-kernel-load --skip-cache --kernel-features /etc/apparmor.d/abi/4.0 --Werror "$@"
}
parse $profile
[ "$(parse --names $profile)" = harness-filters ] || fail 'the parser found no profile'
! sed s/userns/usernz/ $profile | parse 2>/dev/null || fail 'the parser accepts anything'
remove
echo 'the Debian package works'
