//! Internal to tickd: keys and certificates that are read again, TLS, and bounded listeners.

mod dial;
mod files;
mod keyring;
mod listener;
mod open_files;
mod room;
mod tls;

pub use dial::{channel, connect};
pub use files::read_text;
pub use keyring::{KeyError, Keyring, digest_of};
pub use listener::{Accepted, Limits, Listener, Stream};
pub use open_files::raise_open_file_limit;
pub use room::{Seat, Visitor};
pub use tls::{AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE, Protocol, Role, Tls, TlsError};
