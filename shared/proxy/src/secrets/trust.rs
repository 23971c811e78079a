//! The certificates that the caller trusts, and the files that add the run's CA to them.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

/// These name certificates to trust beside a program's own.
const ADDING: [&str; 2] = ["NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"];
/// These name all that a program trusts.
const REPLACING: [&str; 7] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "AWS_CA_BUNDLE",
];
/// Where Debian, Fedora, SUSE and macOS keep the system's certificates in one file.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// The file with all that a client is to trust.
const BUNDLE: &str = "ca-bundle.pem";

/// The system's certificates, or those of `SSL_CERT_FILE`, and all that other variables name.
pub fn callers_roots() -> Vec<CertificateDer<'static>> {
    let mut roots = rustls_native_certs::load_native_certs().certs;
    roots.extend(certificates_in(named_by(&[&ADDING[..], &REPLACING[1..]].concat())));
    roots
}

/// Writes the bundles into `folder`, and gives the variables that must name them.
pub fn write(folder: &Path, ours: &CertificateDer) -> io::Result<Vec<(&'static str, PathBuf)>> {
    // Only certificates are taken from the caller's files, since one may hold a private key too.
    let bundle = |variables: &[&str]| {
        let theirs = certificates_in(named_by(variables));
        String::from_iter([pem(ours)].into_iter().chain(theirs.map(|it| pem(&it))))
    };
    let mut all = bundle(&[&ADDING[..], &REPLACING].concat()).into_bytes();
    if named_by(&REPLACING[..1]).is_empty() {
        all.extend(SYSTEM_BUNDLES.iter().find_map(|path| fs::read(path).ok()).unwrap_or_default());
    }
    let mut variables = Vec::new();
    for (name, content, names) in
        [("extra-ca.pem", bundle(&ADDING).into_bytes(), &ADDING[..]), (BUNDLE, all, &REPLACING)]
    {
        fs::write(folder.join(name), content)?;
        variables.extend(names.iter().map(|&variable| (variable, folder.join(name))));
    }
    Ok(variables)
}

/// Writes the bundle in `folder` again for Java, which reads no PEM, and gives that file.
pub fn write_for_java(folder: &Path) -> io::Result<PathBuf> {
    const TRUSTED_CERTIFICATE: u32 = 2;
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let certificates = Vec::from_iter(certificates_in(vec![folder.join(BUNDLE)]));
    // The JKS format: its mark, its version and a count.
    let mut store = [0xfeed_feed, 2, certificates.len() as u32].map(u32::to_be_bytes).concat();
    for (number, certificate) in certificates.iter().enumerate() {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend([text(&number.to_string()), vec![0; 8], text("X.509")].concat());
        store.extend((certificate.len() as u32).to_be_bytes().iter().chain(&**certificate));
    }
    // A digest would follow, which Java reads only if it is given a password.
    let path = folder.join("ca-bundle.jks");
    fs::write(&path, store).map(|()| path)
}

/// The files that `variables` name, each once.
fn named_by(variables: &[&str]) -> Vec<PathBuf> {
    let values = variables.iter().filter_map(env::var_os).filter(|value| !value.is_empty());
    let mut files = Vec::from_iter(values.map(PathBuf::from));
    files.sort();
    files.dedup();
    files
}

fn certificates_in(files: Vec<PathBuf>) -> impl Iterator<Item = CertificateDer<'static>> {
    let readable = files.into_iter().flat_map(CertificateDer::pem_file_iter);
    readable.flat_map(|certificates| certificates.map_while(Result::ok))
}

fn pem(certificate: &[u8]) -> String {
    let lines = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n");
    format!("-----BEGIN CERTIFICATE-----\n{}-----END CERTIFICATE-----\n", String::from_iter(lines))
}
