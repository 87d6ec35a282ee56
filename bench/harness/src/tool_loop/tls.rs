//! A certificate authority that lasts one run, and how each client comes to trust it.

use std::fs;
use std::sync::Arc;

use anyhow::{Context, Result};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use super::Client;

const SYSTEM_FOLDER: &str = "/etc/ssl/certs";
const SYSTEM_BUNDLE: &str = "/etc/ssl/certs/ca-certificates.crt";

pub struct Authority {
    /// Serves 127.0.0.1, and offers HTTP/2 and HTTP/1.1.
    pub acceptor: TlsAcceptor,
    folder: TempDir,
}

impl Authority {
    pub fn new() -> Result<Self> {
        let key = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
        let mut root = CertificateParams::default();
        root.distinguished_name.push(DnType::CommonName, "arnese benchmarks");
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        root.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
        let root = CertifiedIssuer::self_signed(root, key()?)?;

        let (mut leaf, key) = (CertificateParams::new(["127.0.0.1".into()])?, key()?);
        leaf.use_authority_key_identifier_extension = true;
        let chain = vec![leaf.signed_by(&key, &root)?.into()];
        let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key.into())?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];

        let folder = TempDir::new()?;
        let system = fs::read_to_string(SYSTEM_BUNDLE).context(SYSTEM_BUNDLE)?;
        fs::write(folder.path().join("root.pem"), root.pem())?;
        fs::write(folder.path().join("bundle.pem"), system + &root.pem())?;
        Ok(Self { acceptor: Arc::new(config).into(), folder })
    }

    /// The variables that add this authority to the roots which `client` loads anyway.
    pub fn trust(&self, client: Client) -> Vec<(&'static str, String)> {
        let file = |name| self.folder.path().join(name).display().to_string();
        match client {
            Client::Arnese | Client::Rig => {
                vec![("SSL_CERT_FILE", file("root.pem")), ("SSL_CERT_DIR", SYSTEM_FOLDER.into())]
            }
            Client::Typescript => vec![("NODE_EXTRA_CA_CERTS", file("root.pem"))],
            Client::Python => vec![("SSL_CERT_FILE", file("bundle.pem"))],
        }
    }
}
