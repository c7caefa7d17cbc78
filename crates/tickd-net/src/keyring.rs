//! The values of one of the cluster's secrets. They come from variables or files and never from
//! flags, which every user of the machine can see. No message shows one.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, io};

use ring::digest::{SHA256, digest};
use subtle::{Choice, ConstantTimeEq};
use tickd_limits::{KEY_BYTES_MAX, KEY_CHARS_MIN, KEYS_AT_ONCE_MAX};

use crate::files::{Reloading, read_text};

const FILE_BYTES_MAX: u64 = 8 << 10;

/// A secret, which has several values while it is being replaced: the first is the one to use, and
/// all are accepted. One that comes from a file follows that file.
#[derive(Clone)]
pub struct Keyring(Arc<Reloading<Vec<String>>>);

/// Why a secret cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    #[error(
        "{0} is not set; set it, or set {0}_FILE to a file that holds it. It must be the same \
         throughout the cluster; for a new cluster, make one with `openssl rand -hex 32`"
    )]
    Missing(&'static str),
    #[error("both {0} and {0}_FILE are set; unset one")]
    SetTwice(&'static str),
    #[error("cannot read {variable}_FILE, {}: {source}", path.display())]
    Unreadable { variable: &'static str, path: PathBuf, source: io::Error },
    #[error(
        "{0} is too short: each of its lines needs {KEY_CHARS_MIN} characters or more; \
         make one with `openssl rand -hex 32`"
    )]
    TooShort(&'static str),
    #[error(
        "{0} must be one line of at most {KEY_BYTES_MAX} printable ASCII characters, or up to \
         {KEYS_AT_ONCE_MAX} such lines; make one with `openssl rand -hex 32`"
    )]
    Malformed(&'static str),
}

impl Keyring {
    /// Reads `variable`, or the file that `variable_FILE` names: one value a line.
    pub fn from_env(variable: &'static str) -> Result<Keyring, KeyError> {
        let value_of = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
        match (value_of(variable), value_of(&format!("{variable}_FILE"))) {
            (None, None) => Err(KeyError::Missing(variable)),
            (Some(_), Some(_)) => Err(KeyError::SetTwice(variable)),
            (Some(text), None) => Ok(parse(variable, &text.to_string_lossy())?.into()),
            (None, Some(path)) => Keyring::from_file(variable, path.into()),
        }
    }

    fn from_file(variable: &'static str, path: PathBuf) -> Result<Keyring, KeyError> {
        let keys = read(variable, &path)?;
        // A pipe gives its text once.
        if !path.is_file() {
            return Ok(keys.into());
        }
        Ok(Keyring(Arc::new(Reloading::new(path.clone(), keys, move |used: &Vec<String>| {
            read(variable, &path).map(|keys| (keys != *used).then_some(keys))
        }))))
    }

    /// At least one. It is the same allocation for as long as they do not change.
    #[doc(hidden)]
    pub fn all(&self) -> Arc<Vec<String>> {
        self.0.get()
    }

    #[doc(hidden)]
    pub fn first(&self) -> String {
        self.all()[0].clone()
    }

    #[doc(hidden)]
    pub fn accepts(&self, given: &[u8]) -> bool {
        self.has_digest(&digest_of(given))
    }

    /// Compares digests, so that not even a key's length shows in the time taken.
    #[doc(hidden)]
    pub fn has_digest(&self, given: &[u8; 32]) -> bool {
        let matches = |key: &String| digest_of(key.as_bytes()).ct_eq(given);
        self.all().iter().fold(Choice::from(0), |found, key| found | matches(key)).into()
    }
}

pub fn digest_of(key: &[u8]) -> [u8; 32] {
    digest(&SHA256, key).as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

impl From<Vec<String>> for Keyring {
    fn from(keys: Vec<String>) -> Keyring {
        assert!(!keys.is_empty(), "a keyring needs a key");
        Keyring(Arc::new(Reloading::fixed(keys)))
    }
}

impl From<String> for Keyring {
    fn from(key: String) -> Keyring {
        vec![key].into()
    }
}

impl From<&str> for Keyring {
    fn from(key: &str) -> Keyring {
        key.to_owned().into()
    }
}

fn read(variable: &'static str, path: &Path) -> Result<Vec<String>, KeyError> {
    let unreadable = |source| KeyError::Unreadable { variable, path: path.into(), source };
    parse(variable, &read_text(path, FILE_BYTES_MAX).map_err(unreadable)?)
}

fn parse(variable: &'static str, text: &str) -> Result<Vec<String>, KeyError> {
    // Files that were joined with `cat` may each bring a byte order mark.
    let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
    let keys = Vec::from_iter(lines.filter(|line| !line.is_empty()).map(str::to_owned));
    // A key travels in a header.
    let fits =
        |key: &String| key.len() <= KEY_BYTES_MAX && key.chars().all(|c| matches!(c, ' '..='~'));
    if keys.len() > KEYS_AT_ONCE_MAX || !keys.iter().all(fits) {
        return Err(KeyError::Malformed(variable));
    }
    if keys.is_empty() || keys.iter().any(|key| key.len() < KEY_CHARS_MIN) {
        return Err(KeyError::TooShort(variable));
    }
    Ok(keys)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "the-old-key-of-this-test";
    const NEW: &str = "the-new-key-of-this-test";

    fn load(bytes: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let ring = Keyring::from_file("KEY", file.path().into());
        ring.map(|ring| ring.all().to_vec()).map_err(|error| error.to_string())
    }

    #[test]
    fn files_as_people_save_them_give_the_same_keys() {
        for text in [
            format!("{NEW}\n{OLD}"),
            format!("\u{feff}{NEW}\r\n{OLD}\r\n"),
            format!("\n  {NEW} \t\n \r\n\u{feff}{OLD}  \n\n"),
        ] {
            assert_eq!(load(text).unwrap(), [NEW, OLD]);
        }
    }

    #[test]
    fn a_wrong_file_is_refused_with_its_cause() {
        assert!(load(" \r\n").unwrap_err().contains("too short"));
        assert!(load(format!("{OLD}\nshort")).unwrap_err().contains("too short"));
        assert!(load(format!("{OLD}\n").repeat(5)).unwrap_err().contains("up to 4"));
        assert!(load(b"\xff\xfek\0").unwrap_err().contains("not UTF-8"));
    }

    #[test]
    fn the_first_key_is_used_and_each_is_accepted() {
        let ring = Keyring::from(vec![NEW.to_owned(), OLD.to_owned()]);
        assert_eq!(ring.first(), NEW);
        assert!(ring.accepts(NEW.as_bytes()) && ring.accepts(OLD.as_bytes()));
        assert!(!ring.accepts(&OLD.as_bytes()[1..]) && !ring.accepts(b""));
    }
}
