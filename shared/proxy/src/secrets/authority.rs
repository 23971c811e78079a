//! The run's certificate authority. It can vouch only for the hosts that secrets go to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CidrSubnet, DistinguishedName, DnType, Error,
    ExtendedKeyUsagePurpose, GeneralSubtree, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    NameConstraints,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use serde::{Deserialize, Serialize};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// A held session can last for months. Apple's TLS refuses more than 398 days.
const DAYS_VALID: u32 = 390;

/// A CA whose key is only ever in memory.
#[derive(Serialize, Deserialize, Clone)]
pub struct Authority {
    key: Vec<u8>,
    hosts: Vec<String>,
}

impl Authority {
    /// A new CA for `hosts`, and its certificate.
    pub fn new(hosts: Vec<String>) -> Result<(Self, CertificateDer<'static>), Error> {
        let key = KeyPair::generate()?;
        let authority = Authority { key: key.serialize_der(), hosts };
        let certificate = authority.parameters().self_signed(&key)?;
        Ok((authority, certificate.into()))
    }

    /// A certificate for `host`, and its key.
    pub fn certify(
        &self,
        host: &str,
    ) -> Result<(CertificateDer<'static>, PrivateKeyDer<'static>), Error> {
        let issuer = Issuer::new(self.parameters(), KeyPair::try_from(&*self.key)?);
        let mut leaf = dated(CertificateParams::new([host.trim_matches(['[', ']']).to_owned()])?);
        leaf.distinguished_name.push(DnType::OrganizationName, "harness-filters");
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        leaf.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = leaf.signed_by(&key, &issuer)?;
        Ok((certificate.into(), PrivatePkcs8KeyDer::from(key.serialize_der()).into()))
    }

    fn parameters(&self) -> CertificateParams {
        let mut own = dated(CertificateParams::default());
        own.distinguished_name.push(DnType::CommonName, "harness-filters, for one run");
        own.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        own.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let network =
            |address, bits| GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(address, bits));
        let subtree = |host: &String| match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => network(address, if address.is_ipv4() { 32 } else { 128 }),
            Err(_) => GeneralSubtree::DnsName(host.trim_start_matches("*.").to_owned()),
        };
        let mut permitted = Vec::from_iter(self.hosts.iter().map(subtree));
        // A kind of name that is not listed at all would be free.
        permitted.extend([
            GeneralSubtree::DnsName("invalid".into()),
            network(Ipv4Addr::UNSPECIFIED.into(), 32),
            network(Ipv6Addr::UNSPECIFIED.into(), 128),
        ]);
        own.name_constraints =
            Some(NameConstraints { permitted_subtrees: permitted, excluded_subtrees: Vec::new() });
        own
    }
}

/// Valid from yesterday, and with no name yet.
fn dated(mut parameters: CertificateParams) -> CertificateParams {
    parameters.not_before = (SystemTime::now() - DAY).into();
    parameters.not_after = parameters.not_before + DAY * DAYS_VALID;
    parameters.distinguished_name = DistinguishedName::new();
    parameters
}
