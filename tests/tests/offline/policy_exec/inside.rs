//! Only what is listed goes in. Every secret here holds `canary`, under a name that no list has.

use std::time::{Duration, SystemTime};

use hf_tests::{Project, Run};
use rustix::process::Signal;

use crate::policy_exec::site::{has_sandbox, quote};

/// With mounts, and with Landlock alone.
const SYSTEMS: [&str; 2] = ["", "without namespaces"];

/// Runs `script` on each system, with `$X` for a sandbox that may write the workspace.
fn on_each_system(script: &str, check: impl Fn(Run)) {
    for system in SYSTEMS.iter().filter(|_| has_sandbox()) {
        let start = format!(
            r#"export HARNESS_FILTERS_SCRATCH=~/.. HARNESS_FILTERS_DIR=~/held; set -f
            X='{system} policy-exec --allow write:**'
            put() {{ mkdir -p "$(dirname "$1")"; file=$1; shift; printf '%s\n' "$@" >"$file"; }}"#
        );
        println!("on the system `{system}`");
        check(Project::new().sh(&format!("{start}\n{script}")));
    }
}

#[track_caller]
fn prints_everywhere(script: &str, expected: &str) {
    on_each_system(script, |run| drop(run.exits(0).prints(expected)));
}

#[test]
fn no_file_of_the_users_can_be_read() {
    let script = r#"files="$HOME/.zsh_history $HOME/other/.env $HOME/.config/odd/state $HOME/.cache/odd/db
            $HOME/.local/share/odd/db $HOME/.npm/_logs/last $HOME/.cargo/odd $HOME/.m2/odd $HOME/lib/odd
            $HF_TEST_SCRATCH/odd $HOME/../tmp/odd $HOME/../cache/odd $HOME/../cluster $HOME/../age"
        for file in $files; do put $file canary; done
        put ~/bin/tool '#!/bin/sh' 'echo tool'; put ~/.local/bin/other; chmod +x ~/bin/tool
        export PATH=~/bin:~/.local/bin:~:$PATH TMPDIR=~/../tmp XDG_CACHE_HOME=~/../cache
        export KUBECONFIG=/missing:~/../cluster ODD_KEY_FILE=~/../age
        look='tool; cat "$@" 2>/dev/null | grep -c canary; :'
        sh -c "$look" sh $files; $X --allow 'read:/**' -- sh -c "$look" sh $files"#;
    prints_everywhere(script, "tool\n14\ntool\n0\n");
}

#[test]
fn a_rule_shows_just_what_it_names() {
    let script = r#"put ~/data/a.csv a; put ~/data/b.txt b; put ~/data/deep/c.csv c; put ~/dot/rc d; ln -s dot/rc ~/.rc
        put ~/.ssh/id e; put ~/.config/odd/f f; put $HF_TEST_SCRATCH/g g
        look() { $X "$@" -- sh -c 'cd; cat data/a.csv data/b.txt data/deep/c.csv .rc .ssh/id .config/odd/f \
            $HF_TEST_SCRATCH/g 2>/dev/null | tr -d "\n"; touch new .config/new 2>/dev/null; echo'; }
        look; look --allow 'read:~/data/*'; look --allow 'read:~/data/**/*.csv'; look --allow 'read:~/.rc'
        look --allow 'read:~/**'; look --allow 'read:~/**' --deny 'read:~/data/**'
        look --allow 'read:/tmp/**'; look --allow "read:$HF_TEST_SCRATCH/g"
        $X --allow 'write:~/data/deep/**' -- sh -c 'echo new >~/data/deep/c.csv'; cat ~/data/deep/c.csv; ls ~"#;
    prints_everywhere(script, "\nab\nac\nd\nabcdf\ndf\n\ng\nnew\ndata\ndot\nproject\n");
}

#[test]
fn programs_come_with_their_installs_and_no_more() {
    let script = r#"program() { put "$1" '#!/bin/sh' "$2"; chmod +x "$1"; }
        venv=~/.local/share/pipx/venvs/a; put $venv/pyvenv.cfg; put $venv/data one
        program $venv/bin/one "cat $venv/data"; mkdir -p ~/.local/bin; ln -s $venv/bin/one ~/.local/bin
        program ~/sdk/2.0/bin/two 'cat ~/sdk/2.0/lib/data'; put ~/sdk/2.0/lib/data two; ln -s 2.0 ~/sdk/current
        program ~/scripts/three 'echo three'
        for file in ~/sdk/2.0/notes ~/scripts/notes ~/.local/share/pipx/notes ~/private/notes; do put $file canary; done
        mkdir bin; ln -s ~/private/notes bin/planted; ln -s ~/private planted
        export PATH=$PWD/bin:$PWD/planted:~/.local/bin:~/sdk/current/bin:$PATH PYTHONPATH=$PWD/planted
        $X -- ~/scripts/three
        $X -- sh -c 'one; two; cat "$@" bin/planted 2>/dev/null; :' sh ~/sdk/2.0/notes ~/scripts/notes \
            ~/.local/share/pipx/notes ~/private/notes"#;
    prints_everywhere(script, "three\none\ntwo\n");
}

#[test]
fn settings_keep_their_addresses_and_lose_their_secrets() {
    let script = r#"printf '\357\273\277registry=https://me:canary@npm.test/\r\n@own:registry = "https://own.test/x"\r\n' >~/.npmrc
        printf '%s\n' '//npm.test/:_authToken=canary' '; was canary' 'odd=canary7Xq' save-exact=true \
            https-proxy=http://proxy.test '//own.test/:_authToken=${OWN}' '//npm.test/:_auth=${UNSET}' canary7Xq >>~/.npmrc
        put ~/.yarnrc.yml npmScopes: '  own:' '    npmRegistryServer: https://own.test/x' '    npmAuthToken: canary'
        put ~/dotfiles/pip/pip.conf [global] 'extra-index-url =' '  https://canary@a.test/simple' '  https://b.test/?t=canary'
        mkdir ~/.config; ln -s ../dotfiles/pip ~/.config/pip
        put ~/.cargo/config.toml '# canary' [registries.own] 'index = "sparse+https://own.test/"' 'token = "canary"' \
            [env] 'ODD = "canary7Xq"' 'LEVEL = "debug"'
        put ~/.m2/settings.xml '<settings><!-- canary --><proxies><proxy><host>proxy.test</host></proxy></proxies>' \
            '<servers><server><id>own</id><password>canary</password></server></servers><odd>canary7Xq</odd></settings>'
        put ~/.gitconfig '[user] name = A Tester' 'email = a@own.test' '[include]' 'path = .odd' '[commit]' 'gpgsign = true' \
            '[url "https://canary@git.test/"]' 'insteadOf = git@git.test:' '[core]' 'excludesFile = ~/.ignored'
        put ~/.odd '[http]' 'extraHeader = Authorization: canary' '[core]' 'abbrev = 12'; put ~/.ignored '*.log'
        put ~/../ci/npmrc _authToken=canary fund=false; export NPM_CONFIG_USERCONFIG=~/../ci/npmrc
        export NPM_CONFIG_USERCONFIG=$(realpath $NPM_CONFIG_USERCONFIG); git init -q; touch a.log
        OWN=1 $X --keep-env OWN -- sh -c 'git status --short; git config --global --includes --list; cd
            cat .npmrc .yarnrc.yml .config/pip/pip.conf .cargo/config.toml .m2/settings.xml $NPM_CONFIG_USERCONFIG
            grep -hs canary "$@"; :' sh ~/.npmrc ~/.odd ~/dotfiles/pip/pip.conf $NPM_CONFIG_USERCONFIG"#;
    let expected = r#"user.name=A Tester
user.email=a@own.test
include.path=.odd
core.abbrev=12
url.https://git.test/.insteadof=git@git.test:
core.excludesfile=~/.ignored
registry=https://npm.test/
@own:registry = "https://own.test/x"
save-exact=true
//own.test/:_authToken=${OWN}
npmScopes:
  own:
    npmRegistryServer: https://own.test/x
[global]
extra-index-url =
  https://a.test/simple
  https://b.test/
[env]
LEVEL = "debug"

[registries.own]
index = "sparse+https://own.test/"
<settings>
<servers><server><id>own</id></server></servers></settings>
fund=false
"#;
    prints_everywhere(script, expected);
}

#[test]
fn a_search_of_the_folders_above_passes_over_hidden_settings() {
    let script = r#"put ~/.editorconfig canary; put ~/.npmrc _authToken=canary; touch yarn.lock
        $X -- perl -e 'for (@ARGV) { open(F, $_) ? print <F> : $!{ENOENT} || die "$_: $!" }' ../.editorconfig ../.npmrc"#;
    prints_everywhere(script, "");
}

#[test]
fn an_installs_own_settings_keep_their_registry() {
    let script = r#"put ~/node/etc/npmrc registry=https://own.test/ _authToken=canary; mkdir -p ~/node/bin ~/node/lib/node_modules
        PATH=~/node/bin:$PATH $X -- sh -c 'cat ${npm_config_globalconfig:-~/node/etc/npmrc}'"#;
    prints_everywhere(script, "registry=https://own.test/\n");
}

#[test]
fn huskys_stubs_are_private_and_are_not_installed_where_they_are_missing() {
    if has_sandbox() {
        let script = r#"git init -q; mkdir .husky; echo {} >package.json; X='policy-exec --preset work --'
            $X sh -c 'echo $HUSKY'; mkdir .husky/_; echo old >.husky/_/h
            $X sh -c 'echo new$HUSKY >>.husky/_/h; cat .husky/_/h; touch .husky/pre-commit 2>/dev/null; :'
            cat .husky/_/h; ls .husky"#;
        Project::new().sh(script).succeeds().prints("0\nold\nnew\nold\n_\n");
    }
}

#[test]
fn settings_that_cannot_be_parsed_are_named() {
    let script =
        "put ~/.cargo/config.toml 'token = canary'; $X -- sh -c 'cat ~/.cargo/config.toml'";
    on_each_system(script, |run| {
        let told = run.exits(0).prints("").stderr;
        assert!(told.contains(".cargo/config.toml") && !told.contains("canary"), "{told}");
    });
}

#[test]
fn a_cache_shows_what_it_holds_less_logins_and_never_changes() {
    let script = r#"for cache in ~/.npm $(realpath ~/..)/moved; do
            export npm_config_cache=$cache; c=$cache/_cacache; touch package-lock.json
            put $c/content-v2/a/old old; put $c/index-v5/a/a/plain plain; put $cache/odd canary
            put $c/index-v5/b/b/private '{"url":"https://me:canary@npm.test/a"}'
            touch -d '1 hour ago' $c/index-v5; before=$(find $cache -type f -exec cksum {} +)
            look='cd $npm_config_cache/_cacache; echo new >content-v2/a/new; echo more >>index-v5/a/a/plain
                cat content-v2/a/* index-v5/*/*/*; grep -rhs canary "$0"; :'
            $X -- sh -c "$look" $cache; [ "$before" = "$(find $cache -type f -exec cksum {} +)" ] || echo changed
            put $c/index-v5/c/c/later https://canary@npm.test/b; $X -- sh -c "$look" $cache | tail -n 1
        done"#;
    let once = "new\nold\nplain\nmore\n{\"url\":\"https://npm.test/a\"}\nhttps://npm.test/b\n";
    prints_everywhere(script, &once.repeat(2));
}

#[test]
fn nothing_beside_a_cache_can_be_reached_from_it() {
    let script = r#"put ~/.cache/uv/archive-v0/a old; put ~/.m2/repository/b.jar old; put ~/.cache/odd canary; put ~/odd canary
        touch uv.lock pom.xml
        $X -- sh -c 'cd; for file in .cache/uv/archive-v0/a .m2/repository/b.jar; do cat $file; rm $file; done
            cat .cache/uv/../odd .m2/repository/../../odd; grep -rh canary . "$0"; :' $(realpath ~/..) 2>/dev/null
        cat ~/.cache/uv/archive-v0/a ~/.m2/repository/b.jar"#;
    prints_everywhere(script, &"old\n".repeat(4));
}

#[test]
fn a_variable_passes_only_if_it_cannot_be_a_secret() {
    let secrets = "DATABASE_URL=postgres://app:canary@db.test/app MYSQL_PWD=canary GH_PAT=canary ODD=canary7Xq \
                   ALERTS=https://hooks.test/canary LOGIN=me:canary STORAGE=AccountKey=canary \
                   HTTPS_PROXY=http://me:canary@127.0.0.1:9 CARGO_BUILD_TOKEN=canary";
    let script = format!(
        r#"env {secrets} PIP_INDEX_URL=https://me:canary@pypi.test/simple MODE=production PORT=8080 OUT=/var/out \
            CFLAGS='-O2 -DX=1' KEPT=kept7Xq GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=http.extraheader \
            GIT_CONFIG_VALUE_0=canary GIT_CONFIG_KEY_1=core.abbrev GIT_CONFIG_VALUE_1=12 $X --keep-env KEPT -- \
            sh -c 'env | grep canary; echo $PIP_INDEX_URL $MODE $PORT $OUT $CFLAGS $KEPT; git config core.abbrev'"#
    );
    prints_everywhere(
        &script,
        "https://pypi.test/simple production 8080 /var/out -O2 -DX=1 kept7Xq\n12\n",
    );
}

#[test]
fn a_failure_names_what_was_withheld_and_a_success_says_nothing() {
    if !has_sandbox() {
        return;
    }
    let project = Project::new();
    let run = |work: &str| {
        let start = "env -i PATH=$PATH HOME=$HOME ODD=canary7Xq policy-exec --preset work";
        project.sh(&format!("{start} -- sh -c {}", quote(work)))
    };
    let setup = "git init -q; echo canary >.env; echo example >.env.example; git add .env.example
        mkdir -p sub/.env; echo venv >sub/.env/file; echo _authToken=canary >~/.npmrc";
    project.sh(setup).succeeds();
    run("cat .env.example sub/.env/file").succeeds().prints("example\nvenv\n");
    let failed = run("cat .env 2>/dev/null").prints("").exits(1);
    for part in ["ODD (--keep-env", "files .env (--allow", ".npmrc", "--log-denials"] {
        assert!(
            failed.stderr.contains(part) && !failed.stderr.contains("canary"),
            "{}",
            failed.stderr
        );
    }
    project
        .sh("policy-exec --preset work --allow read:.env -- cat .env")
        .succeeds()
        .prints("canary\n");
}

#[test]
fn the_rest_of_a_repository_is_read_only_and_keeps_its_secrets() {
    let script = r#"git init -q; put b/.env canary; put b/.env.example example; put a/file; git add b/.env.example
        cd a; $X --preset work --deny 'write:**' -- sh -c 'cat ../b/.env ../b/.env.example; touch ../b/new; :' 2>/dev/null
        ls -A ../b"#;
    prints_everywhere(script, "example\n.env\n.env.example\n");
}

#[test]
fn what_is_left_in_tmp_is_kept_and_named() {
    let script = r#"echo precious >notes; $X -- sh -c 'mkdir -p ${TMPDIR:-/tmp}/node-compile-cache/a; touch ${TMPDIR:-/tmp}/node-compile-cache/b'
        said=$($X -- sh -c 'mv notes ${TMPDIR:-/tmp}/aside' 2>&1); kept=${said##* }
        echo "$said" | grep -o '(aside)'; cat $kept/aside; $X -- cat $kept/aside 2>/dev/null; ls ~/../hf-runs-$(id -u)"#;
    on_each_system(script, |run| drop(run.succeeds().prints("(aside)\nprecious\nkept\n")));
}

#[test]
fn a_killed_runs_folder_goes_with_the_next_run_and_kept_files_after_three_days() {
    if !has_sandbox() {
        return;
    }
    let project = Project::new();
    let start = "export HARNESS_FILTERS_SCRATCH=~/..; exec policy-exec --";
    let mut first =
        project.start(&format!("{start} sh -c 'echo canary | tee ~/a >/tmp/b; echo ready; cat'"));
    assert_eq!(first.read_line(), "ready");
    let search = "grep -rls canary ~/../hf-runs-*/ | sed 's,.*/,,' | sort";
    project.sh(&format!("{start} sh -c {}", quote(search))).prints("");
    project.sh(search).prints("a\nb\n");
    first.signal(Signal::KILL);
    first.finish();
    project.sh(&format!("{start} true")).succeeds();
    project.sh(search).prints("b\n");

    let day = project.sh("echo ~/../hf-runs-*/kept/*").stdout;
    for (hours, left) in [(71, "b\n"), (73, "")] {
        let then = SystemTime::now() - Duration::from_secs(hours * 60 * 60);
        std::fs::File::open(day.trim()).unwrap().set_modified(then).unwrap();
        project.sh(&format!("{start} true")).succeeds();
        project.sh(search).prints(left);
    }
}

#[test]
fn the_log_of_denials_becomes_the_rules_that_were_lacking() {
    let script = r#"put ~/data/in.csv data; put ~/.ssh/id canary; put ~/denied canary; mkdir ~/../out; out=$(realpath ~/../out)
        work='cat ~/.ssh/id ~/denied ~/missing; ls ~ >/dev/null; curl -s http://refused.test/ >/dev/null
            cat ~/data/in.csv; echo made >$0/new'
        $X --deny 'read:~/denied' --log-denials ~/log -- sh -c "$work" $out 2>/dev/null; echo $?
        policy-draft --deny 'read:~/denied' ~/log >~/p.toml 2>~/notes; grep -c '\.ssh/id' ~/notes
        sed -n '/^allow/,/^]/s/^  "\(.*\)".*/\1/p' ~/p.toml | sed "s,$out,OUT,"
        $X --policy ~/p.toml --deny fetch:refused.test -- sh -c "$work" $out 2>/dev/null; cat $out/new"#;
    prints_everywhere(
        script,
        "2\n1\nread:~/data/in.csv\nwrite:OUT/**\nfetch:refused.test\ndata\nmade\n",
    );
}
