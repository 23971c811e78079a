//! Behind a company's proxy and CA, with real clients. Each test has a network of its own.

use hf_tests::{Project, Run};

use crate::sandbox::site::quote;

/// 203.0.113.0/24 is reserved for examples, and counts as public. Only the proxy knows `inner.test`.
const NETWORK: &str = r#"set -e
    PATH=${NODE:+${NODE%/*}:}$PATH:/usr/sbin:/sbin
    ip link set lo up; ip address add 203.0.113.7/32 dev lo
    printf '%s\n' '127.0.0.1 localhost' '203.0.113.7 a.test direct.test' '10.0.0.7 lan.test' >~/hosts
    mount --bind ~/hosts /etc/hosts
    for name in $(env | grep -Eio '^([a-z_]*_(proxy|ca_bundle|cainfo|ca_certs)|ssl_cert_[a-z]*|pip_[a-z_]*)=' | tr -d =); do unset "$name"; done
    new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    $new -subj /CN=Company -keyout ~/ca.key -out ca.pem -addext keyUsage=keyCertSign 2>/dev/null
    $new -subj /CN=site -keyout ~/site.key -out ~/site.pem -CA ca.pem -CAkey ~/ca.key -addext basicConstraints=CA:FALSE \
        -addext subjectAltName=DNS:inner.test,DNS:a.test,DNS:direct.test 2>/dev/null
    mkdir ~/site; echo served >~/site/page; : >~/requests
    (cd ~/site; exec python3 -B "$REPO/tests/peers/company_proxy.py" ~/site.pem ~/site.key >>~/requests 2>/dev/null) &
    trap "kill $!" EXIT
    until [ -s ~/requests ]; do kill -0 $!; sleep 0.05; done
    export HTTPS_PROXY=http://me:p%40ss@127.0.0.1:3128 HTTP_PROXY=http://me:p%40ss@127.0.0.1:3128 NO_PROXY=direct.test
    set +e"#;

/// The output of `script`, and then each different request that the proxy and the site got.
#[track_caller]
fn behind_proxy(script: &str) -> Run {
    let script = format!("{NETWORK}\n{script}\nsed 1d ~/requests | sort -u");
    Project::new().sh(&format!("unshare -rnm sh -c {}", quote(&script))).exits(0)
}

/// Each of these prints `served` if it reaches `https://inner.test`, with `$TOKEN` if there is one.
const CLIENTS: &str = r#"
    mkdir -p ~/site/simple/served; echo '<a href="served-1.0.tar.gz">served-1.0.tar.gz</a>' >~/site/simple/served/index.html
    git init -qb served ~/site/repo; git -C ~/site/repo commit -q --allow-empty -m x; git -C ~/site/repo update-server-info
    cat >Get.java <<'END'
class Get { public static void main(String[] none) throws Exception {
    var page = new java.net.URL("https://inner.test/page").openConnection();
    if (System.getenv("TOKEN") != null) page.setRequestProperty("Authorization", "Bearer " + System.getenv("TOKEN"));
    page.getInputStream().transferTo(System.out);
} }
END
    cat >clients <<'END'
curl -sS ${TOKEN:+--oauth2-bearer "$TOKEN"} https://inner.test/page
git ${TOKEN:+-c "http.extraHeader=Authorization: Bearer $TOKEN"} ls-remote -h https://inner.test/repo/.git | cut -d/ -f3
node --no-warnings -e 'const token = process.env.TOKEN; fetch("https://inner.test/page", {headers: token ? {authorization: "Bearer " + token} : {}})
    .then(answer => answer.text()).then(text => process.stdout.write(text))'
java $JAVA_TRUST Get.java
python3 -m pip --disable-pip-version-check index versions served -i "https://${TOKEN:+me:$TOKEN@}inner.test/simple" | head -n 1 | cut -d ' ' -f 1
END
    export SSL_CERT_FILE=$PWD/ca.pem"#;

#[test]
#[ignore = "needs curl, git, Node 22, Java and pip"]
fn real_clients_reach_an_open_host_through_the_callers_proxy() {
    let script = format!(
        "{CLIENTS}
        keytool -importcert -noprompt -file ca.pem -keystore trust -storepass company 2>/dev/null
        export CURL_CA_BUNDLE=$PWD/ca.pem GIT_SSL_CAINFO=$PWD/ca.pem NODE_EXTRA_CA_CERTS=$PWD/ca.pem PIP_CERT=$PWD/ca.pem
        policy-exec --preset work --allow fetch:inner.test -- sh -c '
            JAVA_TRUST=\"-Djavax.net.ssl.trustStore=trust -Djavax.net.ssl.trustStorePassword=company\" sh clients
            curl -sS inner.test/page; env | grep -c p%40ss'"
    );
    behind_proxy(&script)
        .prints(&format!("{}0\nproxy inner.test\nsite inner.test\n", "served\n".repeat(6)));
}

#[test]
#[ignore = "needs curl, git, Node 22, Java and pip"]
fn real_clients_use_a_secret_that_they_never_see() {
    let script = format!(
        "{CLIENTS}
        TOKEN=real-token policy-exec --preset work --secret TOKEN=inner.test -- sh -c 'sh clients; env | grep -c real-token'"
    );
    let requests = "proxy inner.test\nsite inner.test Basic bWU6cmVhbC10b2tlbg==\nsite inner.test Bearer real-token\n";
    behind_proxy(&script).prints(&format!("{}0\n{requests}", "served\n".repeat(5)));
}

#[test]
#[ignore = "needs curl and openssl"]
fn a_secret_goes_to_no_host_whose_certificate_the_caller_does_not_trust() {
    let script = "TOKEN=real-token policy-exec --preset work --secret TOKEN=inner.test -- \
        sh -c 'curl -so /dev/null -w \"%{http_code}\\n\" --oauth2-bearer $TOKEN https://inner.test/page'";
    behind_proxy(script).fails(0, "invalid peer certificate").prints("502\nproxy inner.test\n");
}

#[test]
#[ignore = "needs curl and openssl"]
fn the_rules_hold_behind_the_callers_proxy() {
    let script = r#"policy-exec --preset work --allow 'fetch:*' --deny fetch:b.test -- sh -c '
        for at in a.test direct.test b.test lan.test 10.0.0.7 inner.test; do
            curl -so /dev/null -w "%{http_code} " $at/page; curl -kso /dev/null -w "%{http_connect}," https://$at/page
        done; echo'"#;
    let requests = "proxy a.test\nsite a.test\nsite direct.test\n";
    let run = behind_proxy(script).fails(0, "--allow 'fetch:inner.test' would open it");
    run.prints(&format!("200 200,200 200,{}\n{requests}", "403 403,".repeat(4)));
}

#[test]
#[ignore = "needs curl and openssl"]
fn a_login_that_the_callers_proxy_refuses_is_named() {
    let script = "HTTPS_PROXY=http://me:wrong@127.0.0.1:3128 policy-exec --allow fetch:a.test -- curl -s https://a.test";
    let run = behind_proxy(script).fails(0, "your proxy refuses the login").prints("");
    assert!(!run.stderr.contains("wrong"), "{}", run.stderr);
}
