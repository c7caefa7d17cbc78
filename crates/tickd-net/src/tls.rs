//! A process's certificate, and the authority that vouches for the others'.
//!
//! Replicas and nodes know each other by the [`Role`] that a certificate names, and not by host. So
//! addresses may change, and a node on a replica's machine still cannot pass for that replica.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::ServerCertVerifier;
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{ClientConfig, ServerConfig};
use tickd_http::pem;

use crate::digest_of;
use crate::files::{Reloading, read_text};

pub const AUTHORITY_FILE: &str = "ca.crt";
pub const CERTIFICATE_FILE: &str = "tls.crt";
pub const KEY_FILE: &str = "tls.key";

const FILE_BYTES_MAX: u64 = 256 << 10;
const LABEL_BYTES_MAX: usize = 63;

/// Whom a certificate is for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    Replica,
    Node(String),
}

/// What a listener speaks.
#[derive(Clone, Copy)]
pub enum Protocol {
    /// It asks for the certificates of replicas.
    Grpc,
    /// It asks for none, since a browser would then ask its user.
    Other,
}

/// The certificates in a folder. New connections follow the files when they are replaced.
#[derive(Clone)]
pub struct Tls(Arc<Reloading<Loaded>>);

/// Why a certificate cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {cause}", path.display())]
pub struct TlsError {
    path: PathBuf,
    cause: String,
}

struct Loaded {
    /// The authority, the certificate and the key.
    texts: [String; 3],
    grpc_server: Arc<ServerConfig>,
    other_server: Arc<ServerConfig>,
    to_replicas: Arc<ClientConfig>,
    to_nodes: Arc<ClientConfig>,
}

impl Role {
    /// The DNS name that stands for it in a certificate. It is never looked up.
    #[doc(hidden)]
    pub fn name(&self) -> String {
        let Role::Node(node) = self else { return "replica.tickd.internal".into() };
        let is_label = node.len() <= LABEL_BYTES_MAX
            && node.split('-').all(|part| {
                !part.is_empty() && part.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9'))
            });
        match is_label {
            true => format!("{node}.node.tickd.internal"),
            false => {
                format!("{}.hashed.tickd.internal", hex::encode(&digest_of(node.as_bytes())[..16]))
            }
        }
    }

    #[doc(hidden)]
    pub fn server_name(&self) -> ServerName<'static> {
        self.name().try_into().expect("the name is made of valid labels")
    }

    pub(crate) fn is_named_in(&self, certificate: &CertificateDer<'_>) -> bool {
        ParsedCertificate::try_from(certificate)
            .is_ok_and(|parsed| verify_server_name(&parsed, &self.server_name()).is_ok())
    }
}

impl Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Role::Replica => f.write_str("a replica"),
            Role::Node(name) => write!(f, "the node `{name}`"),
        }
    }
}

impl Tls {
    /// Reads `ca.crt`, `tls.crt` and `tls.key`, which must fit each other and `role`.
    pub fn load(folder: &Path, role: Role) -> Result<Tls, TlsError> {
        let (loaded, own) = (Loaded::new(folder, &role, read(folder)?)?, folder.to_owned());
        Ok(Tls(Arc::new(Reloading::new(folder.into(), loaded, move |used: &Loaded| {
            let texts = read(&own)?;
            (texts != used.texts).then(|| Loaded::new(&own, &role, texts)).transpose()
        }))))
    }

    /// Whether [`Tls::load`] would take files with these texts: authority, certificate and key.
    #[doc(hidden)]
    pub fn check(folder: &Path, role: &Role, texts: [String; 3]) -> Result<(), TlsError> {
        Loaded::new(folder, role, texts).map(drop)
    }

    /// The certificates of the trusted authorities, as PEM.
    #[doc(hidden)]
    pub fn authority(&self) -> String {
        self.0.get().texts[0].clone()
    }

    #[doc(hidden)]
    pub fn client(&self, to: &Role) -> Arc<ClientConfig> {
        match to {
            Role::Replica => self.0.get().to_replicas.clone(),
            Role::Node(_) => self.0.get().to_nodes.clone(),
        }
    }

    pub(crate) fn server(&self, protocol: Protocol) -> Arc<ServerConfig> {
        match protocol {
            Protocol::Grpc => self.0.get().grpc_server.clone(),
            Protocol::Other => self.0.get().other_server.clone(),
        }
    }
}

fn read(folder: &Path) -> Result<[String; 3], TlsError> {
    let read = |file| read_text(&folder.join(file), FILE_BYTES_MAX).map_err(wrong(folder, file));
    Ok([read(AUTHORITY_FILE)?, read(CERTIFICATE_FILE)?, read(KEY_FILE)?])
}

fn wrong<E: Display>(folder: &Path, file: &str) -> impl FnOnce(E) -> TlsError {
    let path = folder.join(file);
    |cause| TlsError { path, cause: cause.to_string() }
}

impl Loaded {
    fn new(folder: &Path, role: &Role, texts: [String; 3]) -> Result<Loaded, TlsError> {
        let provider = tickd_http::provider();
        let roots = Arc::new(pem::authorities(&texts[0]).map_err(wrong(folder, AUTHORITY_FILE))?);
        let chain = pem::certificates(&texts[1]).map_err(wrong(folder, CERTIFICATE_FILE))?;
        let key = pem::key(&texts[2]).map_err(wrong(folder, KEY_FILE))?;

        let servers = WebPkiServerVerifier::builder_with_provider(roots.clone(), provider.clone());
        let servers = servers.build().map_err(wrong(folder, AUTHORITY_FILE))?;
        // What every other process would refuse is better refused here, where it can be mended.
        servers
            .verify_server_cert(&chain[0], &chain[1..], &role.server_name(), &[], UnixTime::now())
            .map_err(|error| {
                format!(
                    "{AUTHORITY_FILE} does not vouch for it as {role} ({error}); make one with \
                     `tickd tls issue`"
                )
            })
            .map_err(wrong(folder, CERTIFICATE_FILE))?;
        // Nodes show no certificate here. They have keys.
        let clients = WebPkiClientVerifier::builder_with_provider(roots, provider.clone());
        let clients =
            clients.allow_unauthenticated().build().map_err(wrong(folder, AUTHORITY_FILE))?;

        let configure = || -> Result<Loaded, rustls::Error> {
            let server = ServerConfig::builder_with_provider(provider.clone())
                .with_safe_default_protocol_versions()?;
            let client = ClientConfig::builder_with_provider(provider.clone())
                .with_safe_default_protocol_versions()?
                .with_webpki_verifier(servers);
            let grpc_server = server.clone().with_client_cert_verifier(clients);
            let mut grpc_server = grpc_server.with_single_cert(chain.clone(), key.clone_key())?;
            let other_server =
                server.with_no_client_auth().with_single_cert(chain.clone(), key.clone_key())?;
            let to_nodes = client.clone().with_no_client_auth();
            let mut to_replicas = match role {
                Role::Replica => client.with_client_auth_cert(chain, key)?,
                Role::Node(_) => to_nodes.clone(),
            };
            grpc_server.alpn_protocols = vec![b"h2".into()];
            to_replicas.alpn_protocols = vec![b"h2".into()];
            Ok(Loaded {
                texts,
                grpc_server: grpc_server.into(),
                other_server: other_server.into(),
                to_replicas: to_replicas.into(),
                to_nodes: to_nodes.into(),
            })
        };
        let mismatch = |error| format!("it does not go with {CERTIFICATE_FILE} ({error})");
        configure().map_err(mismatch).map_err(wrong(folder, KEY_FILE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_node_has_a_name_of_its_own_in_certificates() {
        let long = "n".repeat(64);
        let nodes = ["n1", "N1", "eu-1", "eu.1", "eu_1", "eu-", "7", "节点", "replica", &long];
        let names = nodes.map(|node| Role::Node(node.into()).server_name().to_str().into_owned());
        assert_eq!(names[2], "eu-1.node.tickd.internal");
        assert_eq!(std::collections::BTreeSet::from_iter(&names).len(), nodes.len());
        assert!(!names.contains(&Role::Replica.name()));
    }
}
