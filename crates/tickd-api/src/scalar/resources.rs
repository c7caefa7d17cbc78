//! Amounts of memory and of processor time.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{excerpt, serde_as_text};

/// Largest first. Kubernetes writes the binary ones without the `B`.
const UNITS: [(&str, u64); 9] = [
    ("TiB", 1 << 40),
    ("TB", 1_000_000_000_000),
    ("GiB", 1 << 30),
    ("GB", 1_000_000_000),
    ("MiB", 1 << 20),
    ("MB", 1_000_000),
    ("KiB", 1 << 10),
    ("KB", 1000),
    ("B", 1),
];

/// A number of bytes, such as `512MiB` or `2GB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, example = "512MiB")]
pub struct Size(pub u64);

/// A number of processors, such as `0.5`. It is held in thousandths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(from = "f64", into = "f64")]
#[schema(value_type = f64, example = 0.5)]
pub struct Cpus(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum AmountError {
    #[error("`{0}` is not a size; write a number with MiB, GiB, MB or GB, such as 512MiB")]
    Size(String),
    #[error("`{0}` is not a number of processors; write one such as 2 or 0.5")]
    Cpus(String),
}

impl FromStr for Size {
    type Err = AmountError;

    /// `512m` is refused: it is mebibytes to Docker, and thousandths of a byte to Kubernetes.
    fn from_str(text: &str) -> Result<Size, AmountError> {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = match unit.trim().to_lowercase() {
            unit if unit.is_empty() || unit.ends_with('i') => unit + "b",
            unit => unit,
        };
        let bytes = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(&unit));
        let size = bytes.zip(decimal(number)).map(|((_, bytes), number)| number * *bytes as f64);
        size.map(|bytes| Size(bytes.round() as u64)).ok_or_else(|| AmountError::Size(excerpt(text)))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exact = UNITS.into_iter().find(|&(_, bytes)| self.0.is_multiple_of(bytes));
        let (unit, bytes) = exact.expect("the last unit is one byte");
        write!(f, "{}{unit}", self.0 / bytes)
    }
}

serde_as_text!(Size);

impl FromStr for Cpus {
    type Err = AmountError;

    fn from_str(text: &str) -> Result<Cpus, AmountError> {
        decimal(text).map(Cpus::from).ok_or_else(|| AmountError::Cpus(excerpt(text)))
    }
}

impl fmt::Display for Cpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f64::from(*self).fmt(f)
    }
}

impl From<f64> for Cpus {
    fn from(count: f64) -> Cpus {
        Cpus((count * 1000.0).round() as u32)
    }
}

impl From<Cpus> for f64 {
    fn from(cpus: Cpus) -> f64 {
        f64::from(cpus.0) / 1000.0
    }
}

fn decimal(text: &str) -> Option<f64> {
    let text = text.trim();
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))
}
