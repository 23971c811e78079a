//! What each toolchain needs inside the sandbox, as data.
//!
//! A path begins with `~` or with `$NAME`, which is a variable or one of the `roots` before it.
//! One whose variable is unset is passed over. Lists in one string are separated by spaces, and
//! `*` in them is any text.

/// One language's programs, or one tool that many use.
pub struct Toolchain {
    /// The folders that it writes in. Each is private inside.
    pub roots: &'static [Root],
    /// What it reads, which is shown read-only. A variable may hold several paths.
    pub installs: &'static str,
    /// Its settings files, which are copied without secrets.
    pub settings: &'static [Settings],
    /// The package caches in its roots.
    pub caches: &'static [Cache],
    /// The variables that are known to be harmless.
    pub variables: &'static str,
    /// Variables that are set inside, unless the caller has.
    pub defaults: &'static [(&'static str, &'static str)],
    /// Text that is added to a file inside, if one of the first paths exists. `$NAME` is a root.
    pub appended: &'static [(&'static str, &'static str, &'static str)],
    /// What it leaves at the top of `/tmp` that nobody wants kept.
    pub temporary: &'static [&'static str],
}

/// A folder that a variable or a setting can move.
pub struct Root {
    /// The variables that name it. The first is its name in this table.
    pub variables: &'static str,
    /// The key that names it in the toolchain's settings, if one does.
    pub key: &'static str,
    /// Where it is otherwise: the first of these that has a meaning.
    pub default: &'static str,
    /// Where it is for root instead, if that exists.
    pub for_root: &'static str,
}

/// The files of one kind of settings.
pub struct Settings {
    pub paths: &'static str,
    pub format: Format,
    /// The keys that are known to be harmless, in lower case, as `section.key`.
    pub known: &'static str,
    /// The keys that cannot work inside.
    pub dropped: &'static str,
    /// The programs that also look for these files in each folder above their own, and the files
    /// that show a project to use one.
    pub searched_by: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// A key and a value on each line, under INI sections or YAML keys.
    Lines,
    /// Lines, with git's quoting and includes.
    Git,
    Toml,
    Xml,
}

/// A folder of downloads. Where it cannot be overlaid, it is rebuilt from links and copies.
pub struct Cache {
    pub path: &'static str,
    /// Rebuilding takes time, so it is done only for a project that has one of these files.
    pub markers: &'static str,
    /// What is never changed once it is there. `**` stands for folders, and then matches only files.
    pub linked: &'static str,
    /// What the tool rewrites. Whatever is in neither list is left out.
    pub copied: &'static str,
    /// The files that may record a URL with its login.
    pub records: &'static str,
    /// The folders of which one changes whenever such a file is added.
    pub stamps: &'static str,
    /// The project's file that names a folder in the cache, and the key of that line.
    pub named_in: Option<(&'static str, &'static str)>,
}

const NONE: Toolchain = Toolchain {
    roots: &[],
    installs: "",
    settings: &[],
    caches: &[],
    variables: "",
    defaults: &[],
    appended: &[],
    temporary: &[],
};

const fn root(variables: &'static str, default: &'static str) -> Root {
    Root { variables, key: "", default, for_root: "" }
}

const fn settings(paths: &'static str, format: Format, known: &'static str) -> Settings {
    Settings { paths, format, known, dropped: "", searched_by: "" }
}

const fn cache(path: &'static str, markers: &'static str, linked: &'static str) -> Cache {
    Cache { path, markers, linked, copied: "", records: "", stamps: "", named_in: None }
}

const fn by_system(linux: &'static str, macos: &'static str) -> &'static str {
    if cfg!(target_os = "macos") { macos } else { linux }
}

pub static TOOLCHAINS: [Toolchain; 10] =
    [SYSTEM, GIT, RUST, NODE, PYTHON, GO, JAVA, RUBY, C, MANAGERS];

const SYSTEM: Toolchain = Toolchain {
    roots: &[
        root("XDG_CACHE_HOME", "~/.cache"),
        root("XDG_CONFIG_HOME", "~/.config"),
        root("XDG_DATA_HOME", "~/.local/share"),
        root("XDG_STATE_HOME", "~/.local/state"),
        root("XDG_RUNTIME_DIR", ""),
    ],
    installs: "$SSL_CERT_FILE $SSL_CERT_DIR $CURL_CA_BUNDLE $TERMINFO ~/.terminfo",
    variables: "PATH HOME PWD OLDPWD SHELL USER LOGNAME HOSTNAME LANG LANGUAGE LC_* TZ TERM TERMINFO* \
                TERM_PROGRAM* COLORTERM LS_COLORS LSCOLORS EDITOR VISUAL PAGER LESS MANPATH XDG_*_DIRS \
                XDG_*_HOME SSL_CERT_* CURL_CA_BUNDLE NO_PROXY no_proxy SOURCE_DATE_EPOCH _ \
                GITHUB_SHA GITHUB_REF* GITHUB_REPOSITORY* GITHUB_RUN_* CI_COMMIT_SHA CI_COMMIT_REF_*",
    ..NONE
};

pub const GIT_SETTINGS: Settings = Settings {
    paths: "$GIT_CONFIG_GLOBAL ~/.gitconfig $XDG_CONFIG_HOME/git/config",
    format: Format::Git,
    known: "user.name user.email author.* committer.* core.excludesfile core.attributesfile \
            core.editor core.pager core.whitespace include.path includeif.*.path safe.directory \
            init.defaultbranch url.*insteadof filter.lfs.* color.* pretty.* format.pretty \
            http.*sslcainfo",
    // There is no key to sign with, no helper has a login to give, and an alias may hold one.
    dropped: "*.gpgsign tag.forcesignannotated credential.* core.fsmonitor alias.*",
    searched_by: "",
};

const GIT: Toolchain = Toolchain {
    installs: "$XDG_CONFIG_HOME/git/ignore $XDG_CONFIG_HOME/git/attributes $GIT_SSL_CAINFO $GIT_EXEC_PATH",
    settings: &[GIT_SETTINGS],
    variables: "GIT_AUTHOR_* GIT_COMMITTER_* GIT_EDITOR GIT_PAGER EMAIL",
    ..NONE
};

const RUST: Toolchain = Toolchain {
    roots: &[root("CARGO_HOME", "~/.cargo")],
    installs: "$RUSTUP_HOME ~/.rustup $CARGO_HOME/bin $CARGO_HTTP_CAINFO",
    settings: &[Settings {
        searched_by: "*",
        ..settings(
            "$CARGO_HOME/config.toml $CARGO_HOME/config",
            Format::Toml,
            "alias.* build.* target.* source.* profile.* patch.* registry.default registries.*.index",
        )
    }],
    caches: &[
        Cache {
            copied: "index/**",
            ..cache("$CARGO_HOME/registry", "Cargo.toml", "cache/*/* src/*/*")
        },
        Cache {
            copied: "db/**",
            records: "db/*/FETCH_HEAD db/*/config",
            stamps: "db",
            ..cache("$CARGO_HOME/git", "Cargo.toml", "checkouts/*/* db/*/objects/**")
        },
    ],
    variables: "RUSTFLAGS RUSTDOCFLAGS RUST_LOG RUSTUP_TOOLCHAIN RUSTUP_DIST_SERVER RUSTC_WRAPPER \
                CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_* CARGO_TARGET_* CARGO_PROFILE_* CARGO_REGISTRIES_*_INDEX",
    temporary: &["rustc*", "rustdoctest*", "cargo-install*"],
    ..NONE
};

pub const NPM_SETTINGS: Settings = Settings {
    searched_by: "yarn yarn.lock",
    ..settings(
        "$npm_config_userconfig $NPM_CONFIG_USERCONFIG ~/.npmrc ~/.yarnrc ~/.yarnrc.yml \
         $XDG_CONFIG_HOME/pnpm/rc $XDG_CONFIG_HOME/pnpm/config.yaml ~/Library/Preferences/pnpm/rc",
        Format::Lines,
        "*registry *registryserver *mirror disturl cafile ca ca[] init* *hoist-pattern* node-options",
    )
};

const NODE: Toolchain = Toolchain {
    roots: &[
        Root { key: "cache", ..root("npm_config_cache NPM_CONFIG_CACHE", "~/.npm") },
        Root {
            key: "store-dir",
            ..root(
                "pnpm_config_store_dir npm_config_store_dir",
                by_system(
                    "$PNPM_HOME/store $XDG_DATA_HOME/pnpm/store",
                    "$PNPM_HOME/store ~/Library/pnpm/store",
                ),
            )
        },
        Root {
            key: "cache-folder",
            for_root: "/usr/local/share/.cache/yarn",
            ..root("YARN_CACHE_FOLDER", by_system("$XDG_CACHE_HOME/yarn", "~/Library/Caches/Yarn"))
        },
        root("COREPACK_HOME", "$XDG_CACHE_HOME/node/corepack"),
    ],
    installs: "$NVM_DIR/versions $NVM_DIR/alias $NVM_DIR/nvm.sh ~/.nvm/versions ~/.nvm/alias ~/.nvm/nvm.sh \
               $VOLTA_HOME/bin $VOLTA_HOME/tools ~/.volta/bin ~/.volta/tools ~/.volta/layout.v4 \
               $FNM_DIR/node-versions $XDG_DATA_HOME/fnm/node-versions ~/.nodenv $NODE_PATH \
               $NODE_EXTRA_CA_CERTS $PLAYWRIGHT_BROWSERS_PATH $XDG_CACHE_HOME/ms-playwright \
               $XDG_CACHE_HOME/puppeteer $XDG_CACHE_HOME/Cypress",
    settings: &[NPM_SETTINGS],
    caches: &[
        Cache {
            copied: "index-v5/**",
            records: "index-v5/*/*/*",
            stamps: "tmp index-v5",
            ..cache(
                "$npm_config_cache/_cacache",
                "package-lock.json npm-shrinkwrap.json",
                "content-v2/**",
            )
        },
        Cache {
            copied: "*/index.db*",
            named_in: Some(("node_modules/.modules.yaml", "storeDir")),
            ..cache("$pnpm_config_store_dir", "pnpm-lock.yaml", "*/files/** */index/**")
        },
        Cache {
            records: "v6/*/node_modules/*/.yarn-metadata.json v6/*/node_modules/@*/*/.yarn-metadata.json \
                      v6/.tmp/*/.yarn-metadata.json",
            stamps: "v6 v6/.tmp",
            ..cache("$YARN_CACHE_FOLDER", "yarn.lock", "v6/npm-*")
        },
        cache("~/.yarn/berry/cache", "yarn.lock", "*.zip"),
        Cache { copied: "*.json", ..cache("$COREPACK_HOME", "package.json", "v1/*/*") },
    ],
    variables: "NODE_OPTIONS npm_config_registry NPM_CONFIG_REGISTRY npm_config_user_agent npm_package_name \
                npm_package_version YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY",
    // Left to itself, pnpm takes the workspace's mount for another disk and puts a store there.
    appended: &[(
        "~",
        by_system("$XDG_CONFIG_HOME/pnpm/rc", "~/Library/Preferences/pnpm/rc"),
        "store-dir=$pnpm_config_store_dir\npackage-import-method=clone-or-copy",
    )],
    temporary: &[
        "node-compile-cache",
        "v8-compile-cache*",
        "yarn--*",
        ".yarn-cache*",
        "xfs-*",
        "tsx-*",
        "jest*",
    ],
    ..NONE
};

pub const PIP_SETTINGS: Settings = settings(
    "$PIP_CONFIG_FILE $XDG_CONFIG_HOME/pip/pip.conf ~/.pip/pip.conf $CONDARC ~/.condarc",
    Format::Lines,
    "*index-url *index_url *find-links *trusted-host *.cert *channel*",
);

const PYTHON: Toolchain = Toolchain {
    roots: &[
        root("PIP_CACHE_DIR", by_system("$XDG_CACHE_HOME/pip", "~/Library/Caches/pip")),
        Root { key: "cache-dir", ..root("UV_CACHE_DIR", "$XDG_CACHE_HOME/uv") },
    ],
    installs: "$PYENV_ROOT ~/.pyenv $VIRTUAL_ENV $CONDA_PREFIX $PYTHONHOME $PYTHONPATH ~/.local/lib/python* \
               $UV_PYTHON_INSTALL_DIR $XDG_DATA_HOME/uv/python $XDG_CACHE_HOME/pypoetry/virtualenvs \
               $REQUESTS_CA_BUNDLE $PIP_CERT $PIP_FIND_LINKS",
    settings: &[
        PIP_SETTINGS,
        settings(
            "$UV_CONFIG_FILE $XDG_CONFIG_HOME/uv/uv.toml",
            Format::Toml,
            "*index-url index.url index.name *find-links *mirror allow-insecure-host",
        ),
    ],
    caches: &[
        // pip's cache of responses is left out: it can hold the headers of a request.
        cache("$PIP_CACHE_DIR/wheels", "pyproject.toml requirements.txt setup.py", "**/*.whl"),
        Cache {
            copied: "wheels-v*/** simple-v*/** sdists-v*/**",
            records: "git-v0/db/*/.git/FETCH_HEAD git-v0/db/*/.git/config",
            stamps: "git-v0/db",
            ..cache("$UV_CACHE_DIR", "uv.lock pyproject.toml requirements.txt", "archive-v0/**")
        },
    ],
    variables: "PYTHONWARNINGS PYTEST_ADDOPTS PYENV_VERSION VIRTUAL_ENV_PROMPT CONDA_DEFAULT_ENV \
                PIP_*INDEX_URL PIP_FIND_LINKS PIP_TRUSTED_HOST UV_*INDEX_URL UV_INDEX UV_DEFAULT_INDEX UV_PYTHON",
    defaults: &[("UV_LINK_MODE", "copy"), ("PYENV_HOOK_PATH", "~/.pyenv.d")],
    // pyenv's pip would fail after each install, since the shims are read-only.
    appended: &[(
        "$PYENV_ROOT ~/.pyenv",
        "~/.pyenv.d/exec/shims.bash",
        "pyenv-rehash() { :; }; export -f pyenv-rehash",
    )],
    temporary: &["pytest-of-*", "pip-*", "uv-*.lock", "pymp-*"],
};

const GO: Toolchain = Toolchain {
    roots: &[
        Root { key: "gopath", ..root("GOPATH", "~/go") },
        Root { key: "gomodcache", ..root("GOMODCACHE", "$GOPATH/pkg/mod") },
        Root {
            key: "gocache",
            ..root("GOCACHE", by_system("$XDG_CACHE_HOME/go-build", "~/Library/Caches/go-build"))
        },
    ],
    installs: "$GOROOT ~/sdk/go1* ~/.goenv",
    settings: &[settings(
        by_system("$GOENV $XDG_CONFIG_HOME/go/env", "$GOENV"),
        Format::Lines,
        "goproxy goprivate gonoproxy gonosumdb gosumdb goinsecure goflags gotoolchain cgo_*",
    )],
    caches: &[
        Cache {
            copied: "cache/download/**/list cache/download/sumdb/**",
            records: "cache/vcs/*/config cache/vcs/*/FETCH_HEAD",
            stamps: "cache/vcs",
            ..cache(
                "$GOMODCACHE",
                "go.mod go.work",
                "cache/download/**/*.zip cache/download/**/*.ziphash cache/download/**/*.mod cache/download/**/*.info",
            )
        },
        Cache { copied: "*/*-a", ..cache("$GOCACHE", "go.mod go.work", "*/*-d") },
    ],
    variables: "GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOINSECURE GOFLAGS GOTOOLCHAIN GODEBUG \
                GOEXPERIMENT CGO_*",
    temporary: &["go-build*"],
    ..NONE
};

const JAVA: Toolchain = Toolchain {
    roots: &[root("GRADLE_USER_HOME", "~/.gradle")],
    installs: "$JAVA_HOME $MAVEN_HOME $M2_HOME $GRADLE_HOME $SDKMAN_DIR/candidates ~/.sdkman/candidates \
               ~/.jdks $GRADLE_USER_HOME/jdks ~/.m2/toolchains.xml $ANDROID_HOME",
    settings: &[
        Settings {
            dropped: "settings.proxies",
            ..settings(
                "~/.m2/settings.xml",
                Format::Xml,
                "*.id *.name *.url *.mirrorof *.activeprofile *.plugingroup",
            )
        },
        settings(
            "$GRADLE_USER_HOME/gradle.properties",
            Format::Lines,
            "org.gradle.* *registry *registryurl *repo *repourl *repository *repositoryurl *mirror \
 *mirrorurl *mavenurl *nexusurl *artifactoryurl *artifactory_contexturl",
        ),
    ],
    caches: &[
        Cache {
            copied: "**/_remote.repositories **/maven-metadata* **/resolver-status.properties",
            ..cache("~/.m2/repository", "pom.xml", "**/*.jar **/*.pom **/*.sha1 **/*.zip")
        },
        cache("~/.m2/wrapper", "mvnw", "dists/*/*"),
        Cache {
            copied: "metadata-*/**",
            ..cache(
                "$GRADLE_USER_HOME/caches/modules-2",
                "build.gradle build.gradle.kts",
                "files-*/*/*/*/*",
            )
        },
        Cache {
            copied: "dists/*/*/*.ok",
            ..cache("$GRADLE_USER_HOME/wrapper", "gradlew", "dists/*/*/gradle-*/*")
        },
    ],
    variables: "JAVA_OPTS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS MAVEN_OPTS MAVEN_ARGS GRADLE_OPTS CLASSPATH",
    temporary: &["hsperfdata_*", "jansi-*", ".java_pid*", "kotlin-daemon*"],
    ..NONE
};

const RUBY: Toolchain = Toolchain {
    installs: "$RBENV_ROOT ~/.rbenv ~/.rvm/rubies ~/.rvm/gems ~/.rubies $GEM_PATH $RUBYLIB",
    roots: &[root("GEM_HOME", "")],
    settings: &[settings(
        "~/.gemrc ~/.bundle/config",
        Format::Lines,
        "*sources gem install bundle_mirror*",
    )],
    caches: &[
        cache("$GEM_HOME", "Gemfile", "*/*"),
        cache("~/.gem/ruby", "Gemfile", "*/*/*"),
        cache("$XDG_DATA_HOME/gem/ruby", "Gemfile", "*/*/*"),
    ],
    variables: "RUBYOPT RBENV_VERSION RUBY_VERSION",
    // New gems would go into Ruby's own install, which is read-only. Those there are still found.
    defaults: &[("GEM_HOME", "~/.gem/added")],
    temporary: &["bundler*"],
    ..NONE
};

const C: Toolchain = Toolchain {
    roots: &[root("CCACHE_DIR", ""), root("SCCACHE_DIR", "")],
    installs: "$LD_LIBRARY_PATH $DYLD_LIBRARY_PATH $LIBRARY_PATH $CPATH $C_INCLUDE_PATH $CPLUS_INCLUDE_PATH \
               $PKG_CONFIG_PATH",
    variables: "CC CXX CPP AR AS LD NM RANLIB STRIP *CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LDLIBS MAKEFLAGS MFLAGS \
                CMAKE_ARGS CMAKE_GENERATOR *SAN_OPTIONS",
    ..NONE
};

/// The version managers that serve several languages.
const MANAGERS: Toolchain = Toolchain {
    installs: "$ASDF_DIR $ASDF_DATA_DIR ~/.asdf ~/.asdfrc ~/.tool-versions $MISE_DATA_DIR $XDG_DATA_HOME/mise \
               /home/linuxbrew/.linuxbrew ~/.nix-profile",
    settings: &[Settings {
        searched_by: "*",
        ..settings("$XDG_CONFIG_HOME/mise/config.toml", Format::Toml, "tools.*")
    }],
    variables: "ASDF_*_VERSION MISE_*_VERSION",
    // mise trusts a project by its path, which a copy may not have. What it then runs is confined.
    defaults: &[("MISE_TRUSTED_CONFIG_PATHS", "/")],
    ..NONE
};

/// The settings that an install keeps beside its programs, from its top, and the variable that can
/// name another file in their place.
pub const INSTALL_SETTINGS: [(&str, &Settings, Option<&str>); 3] = [
    ("etc/npmrc", &NPM_SETTINGS, Some("npm_config_globalconfig")),
    ("pip.conf", &PIP_SETTINGS, None),
    (".condarc", &PIP_SETTINGS, None),
];

/// What tools look for in each folder above their own, and so may come upon in the home folder.
pub const SEARCHED_UPWARD: &str = "~/.editorconfig ~/.python-version ~/.prettierrc ~/.browserslistrc \
    ~/package.json ~/pyproject.toml ~/Cargo.toml ~/go.work";

/// The denied folders that an install writes anew: a file that such a project has, the folder, and
/// the variable that skips that step where the folder is missing.
pub const GENERATED: [(&str, &str, (&str, &str)); 1] =
    [("package.json", ".husky/_", ("HUSKY", "0"))];

/// The files that stand for installed packages, as `node_modules` does. A preset denies them to an
/// agent's own tools, and the sandbox leaves them open to an install.
pub const INSTALLED: [&str; 2] = [".pnp.cjs", ".pnp.loader.mjs"];

/// Where version managers keep their installs, from a folder that is listed above.
pub const MANAGED_INSTALLS: &str = "versions/* node/* installs/*/* image/node/*";
