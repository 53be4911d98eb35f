//! Which servers are believed, and which certificate is shown to them.

use std::{borrow::Cow, fmt::Display, fs, path::PathBuf, sync::Arc};

use rustls::{
    ClientConfig, DigitallySignedStruct, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use webpki::{EndEntityCert, KeyUsage};

use super::{Prefix, install_tls_provider};
use crate::Error;

/// Certificates or a key. A file is read only when a connection needs it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Pem {
    File(PathBuf),
    Text(String),
}

impl Pem {
    fn read(&self, what: &str) -> Result<Cow<'_, [u8]>, Error> {
        match self {
            Self::Text(text) => Ok(text.as_bytes().into()),
            Self::File(path) => {
                fs::read(path).map(Cow::from).map_err(|error| self.fault(what, &format!("cannot be read: {error}")))
            }
        }
    }

    fn certificates(&self, what: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
        let certificates: Result<_, _> = CertificateDer::pem_slice_iter(&self.read(what)?).collect();
        certificates.map_err(|_| self.fault(what, "is not valid PEM"))
    }

    fn fault(&self, what: &str, fault: &str) -> Error {
        Error::Settings(match self {
            Self::File(path) => format!("the {what} file {} {fault}", path.display()),
            Self::Text(_) => format!("the {what} in the settings {fault}"),
        })
    }
}

/// A client certificate. Like a token, it is shown only to its own origin.
#[derive(Clone)]
pub(crate) struct Identity {
    pub prefix: Prefix,
    pub certificate: Pem,
    pub key: Pem,
}

/// `authorities` are trusted beside the system's. With `None`, no certificate is checked.
pub(super) fn config(authorities: Option<&[Pem]>, identity: Option<&Identity>) -> Result<ClientConfig, Error> {
    install_tls_provider();
    let provider = CryptoProvider::get_default().ok_or_else(|| cannot_set_up("it has no cryptography"))?;
    let verifier = Verifier {
        trust: authorities.map(|authorities| Trust::new(authorities, provider)).transpose()?,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(cannot_set_up)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match identity {
        None => builder.with_no_client_auth(),
        Some(Identity { certificate, key, .. }) => {
            let chain = certificate.certificates("client certificate")?;
            let private_key = PrivateKeyDer::from_pem_slice(&key.read("client key")?)
                .map_err(|_| key.fault("client key", "holds no unencrypted private key"))?;
            let unusable = |error| certificate.fault("client certificate", &format!("cannot be used: {error}"));
            builder.with_client_auth_cert(chain, private_key).map_err(unusable)?
        }
    };
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config)
}

fn cannot_set_up(cause: impl Display) -> Error {
    Error::Settings(format!("TLS cannot be set up: {cause}"))
}

#[derive(Debug)]
struct Trust {
    configured: Vec<CertificateDer<'static>>,
    platform: rustls_platform_verifier::Verifier,
}

impl Trust {
    fn new(authorities: &[Pem], provider: &Arc<CryptoProvider>) -> Result<Self, Error> {
        let mut configured = Vec::new();
        for pem in authorities {
            configured.extend(pem.certificates("CA")?);
        }
        // One odd certificate must not spoil a whole bundle.
        configured.retain(|certificate| webpki::anchor_from_trusted_cert(certificate).is_ok());
        let platform = rustls_platform_verifier::Verifier::new_with_extra_roots(configured.clone(), provider.clone());
        Ok(Self { configured, platform: platform.map_err(cannot_set_up)? })
    }
}

#[derive(Debug)]
struct Verifier {
    trust: Option<Trust>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// Whether a certificate that is its own authority is in date and names this server. OpenSSL marks one that signs
    /// itself as an authority, and webpki refuses such a mark on a server, though only after it has checked the dates.
    fn stands_alone(&self, der: &CertificateDer<'_>, server: &ServerName<'_>, now: UnixTime) -> bool {
        let (Ok(certificate), Ok(anchor)) = (EndEntityCert::try_from(der), webpki::anchor_from_trusted_cert(der))
        else {
            return false;
        };
        let anchors = [anchor];
        let path =
            certificate.verify_for_usage(self.algorithms.all, &anchors, &[], now, KeyUsage::server_auth(), None, None);
        matches!(path, Ok(_) | Err(webpki::Error::CaUsedAsEndEntity))
            && (certificate.verify_is_valid_for_subject_name(server).is_ok() || has_common_name(&certificate, server))
    }
}

/// Node goes by the common name of a certificate that lists no host names.
fn has_common_name(certificate: &EndEntityCert<'_>, server: &ServerName<'_>) -> bool {
    const COMMON_NAME_OID: [u8; 5] = [6, 3, 0x55, 4, 3];
    let ServerName::DnsName(name) = server else { return false };
    let name = name.as_ref().as_bytes();
    // The identifier is followed by the type of the string, its length and its text.
    let is_name = |bytes: &[u8]| {
        bytes[..5] == COMMON_NAME_OID && usize::from(bytes[6]) == name.len() && bytes[7..].eq_ignore_ascii_case(name)
    };
    certificate.valid_dns_names().next().is_none() && certificate.subject().windows(7 + name.len()).any(is_name)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let is_configured = trust.configured.iter().any(|configured| configured[..] == certificate[..]);
        if is_configured && self.stands_alone(certificate, server, now) {
            return Ok(ServerCertVerified::assertion());
        }
        trust.platform.verify_server_cert(certificate, intermediates, server, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.trust.is_none() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.trust.is_none() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
