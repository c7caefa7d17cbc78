//! Where every HTTP client starts. reqwest is built without a crypto provider, to keep aws-lc out,
//! so a client from `reqwest::Client::builder()` alone panics.
//!
//! No builder follows redirects or uses a proxy from the environment, since either could lead
//! a secret elsewhere.

pub mod pem;

use std::error::Error;
use std::sync::{Arc, LazyLock};

use reqwest::{ClientBuilder, redirect};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};

/// The bundled authorities serve machines that have none, as slim images do.
static AUTHORITIES: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    roots.add_parsable_certificates(machine_authorities());
    Arc::new(roots)
});

/// Those of the machine's own that rustls can use, for a client of another protocol.
pub fn machine_authorities() -> Vec<CertificateDer<'static>> {
    let mut found = rustls_native_certs::load_native_certs().certs;
    found.retain(|authority| RootCertStore::empty().add(authority.clone()).is_ok());
    found
}

/// For `http://` and `https://`. It trusts Mozilla's authorities and the machine's own, or in
/// place of the latter those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
pub fn builder() -> ClientBuilder {
    trusting(Arc::clone(&AUTHORITIES))
}

/// For `http://` alone, which saves reading the machine's certificates.
pub fn plain_builder() -> ClientBuilder {
    trusting(Arc::new(RootCertStore::empty()))
}

/// It trusts the authorities in this PEM text, and no others.
pub fn private_builder(authority: &str) -> Result<ClientBuilder, String> {
    Ok(trusting(Arc::new(pem::authorities(authority)?)))
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without aws-lc")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The innermost of an error's causes. A client's own message only says that a request failed.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[allow(clippy::disallowed_methods)]
fn trusting(roots: Arc<RootCertStore>) -> ClientBuilder {
    let tls = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .no_proxy()
        .redirect(redirect::Policy::none())
}
