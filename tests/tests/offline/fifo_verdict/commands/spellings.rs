//! The ways to allow other spellings of one command: `env:`, wildcards, braces and wrappers.

use super::check;

#[test]
fn an_env_rule_lets_a_setting_accompany_an_allowed_command() {
    check(
        "--allow 'run:npm test *' --allow 'run:TZ=UTC date' --allow env:CI --allow 'env:RUST_*' --allow 'checked:env *'",
        &[
            "CI=true npm test",
            "CI=\"$x\" RUST_LOG=debug npm test -- a",
            "export CI=1 RUST_BACKTRACE=full && npm test",
            "CI=1; npm test",
            "env CI=1 npm test",
            "CI=1 bash -c 'npm test'",
            "CI=1 TZ=UTC date",
        ],
        &[
            "CI=true npm publish",
            "CI=1 PATH=. npm test",
            "CIX=1 npm test",
            "export CI=1 PATH=.; npm test",
            "export \"$name\"=1",
            "export -f CI",
            "export",
            "declare -n CI=PATH",
            "CI=$(curl example.test) npm test",
            "CI=1 bash -c 'npm publish'",
            "env NODE_OPTIONS=x npm test",
        ],
    );
}

#[test]
fn a_star_in_a_word_and_braces_match_as_in_a_path() {
    check(
        "--allow 'run:npm run test:*' --allow 'run:{pnpm,yarn} {lint,build} *' --allow 'run:node scripts/*.js' \
         --allow 'run:lint *.py' --allow 'run:cat docs/**' --allow \"run:echo '{a,b}' {} 'x*'\"",
        &[
            "npm run test:unit",
            "npm run test:",
            "npm run 'test:*'",
            "yarn build --prod",
            "pnpm '{lint,build}'",
            "node scripts/gen.js",
            "lint a.py",
            "cat docs/a/b",
            "echo '{a,b}' {} 'x*'",
        ],
        &[
            "npm run test",
            "npm run test:unit -- x",
            "npm run test:$x",
            "yarn publish",
            "node scripts/../x.js",
            "node scripts/a/b.js",
            "lint --plugin=a.py",
            "cat docs/../a",
            "echo a {} 'x*'",
            "echo '{a,b}' {} xy",
        ],
    );
    check(
        "--allow 'run:*' --deny 'run:git {push,reset} *' --deny 'run:npm run deploy:* *' --deny 'run:rm {-r,--rec*} *'",
        &["git status", "npm run deploy", "rm -f a"],
        &[
            "git push",
            "git -C a reset --hard",
            "npm run deploy:a/b",
            "npm run $x",
            "rm -fr a",
            "rm a --recursive",
        ],
    );
}

#[test]
fn a_checked_wrapper_is_allowed_if_the_command_inside_is() {
    check(
        "--preset read-only --allow 'run:npm test *' --allow 'run:git fetch' --deny 'run:npm test --update *'",
        &[
            "timeout 120 npm test",
            "timeout -k 5 2m nice -n 10 env npm test 2>&1 | tail",
            "time npm test",
            r"find . -maxdepth 0 -exec npm test \;",
            "git -C sub fetch",
            "timeout 5 sh -c 'npm test'",
        ],
        &[
            "timeout 120 npm publish",
            "timeout 120 npm test --update",
            "timeout $t npm test",
            "timeout 5 ./npm test",
            "timeout 5 sh -c 'npm publish'",
            "sudo npm test",
            "ls | xargs npm",
            "ls | xargs git fetch",
            "git -C / fetch",
            "git -C sub fetch --upload-pack=x",
            "git -c a=b fetch",
        ],
    );
    check(
        "--preset read-only --allow 'run:prettier *'",
        &["git ls-files | xargs -n 50 prettier"],
        &[],
    );
}
