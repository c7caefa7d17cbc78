//! A checksummed file of any size: the format version, bincode values, and a big-endian CRC-32 of
//! all before it. Neither end holds the encoded bytes in memory.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use bincode::config;
use bincode::error::EncodeError;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tickd_core::{State, StateHead};

use crate::codec::Wary;
use crate::error::{At, check_version};
use crate::{CodecError, FORMAT, StoreError};

const BUFFER_BYTES: usize = 256 << 10;
const CHECKSUM_BYTES: u64 = 4;
const FOREIGN_VALUE_BYTES_MAX: usize = 256 << 20;

pub(crate) struct FileWriter<W: Write>(BufWriter<Summing<W>>);

impl<W: Write> FileWriter<W> {
    pub(crate) fn new(out: W) -> io::Result<FileWriter<W>> {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, Summing::new(out));
        out.write_all(&[FORMAT])?;
        Ok(FileWriter(out))
    }

    pub(crate) fn write(&mut self, value: &impl Serialize) -> io::Result<()> {
        match bincode::serde::encode_into_std_write(value, &mut self.0, config::standard()) {
            Ok(_) => Ok(()),
            Err(EncodeError::Io { inner, .. }) => Err(inner),
            Err(other) => Err(io::Error::other(other)),
        }
    }

    pub(crate) fn finish(self) -> io::Result<()> {
        let Summing { mut out, checksum } = self.0.into_inner()?;
        out.write_all(&checksum.finalize().to_be_bytes())?;
        out.flush()
    }
}

pub(crate) struct FileReader {
    input: BufReader<File>,
    path: PathBuf,
}

impl FileReader {
    /// Checks the whole file first, which is why its values need no limit on their size.
    pub(crate) fn open(path: &Path) -> Result<FileReader, StoreError> {
        let mut input = BufReader::with_capacity(BUFFER_BYTES, File::open(path).at(path)?);
        if !is_intact(&mut input).at(path)? {
            return Err(StoreError::Damaged(path.into()));
        }
        let mut reader = FileReader { input, path: path.into() };
        match reader.read()? {
            FORMAT => Ok(reader),
            other => Err(reader.unreadable(CodecError::UnknownFormat(other))),
        }
    }

    pub(crate) fn read<T: DeserializeOwned>(&mut self) -> Result<T, StoreError> {
        bincode::serde::decode_from_std_read(&mut self.input, config::standard())
            .map_err(|error| self.unreadable(error.into()))
    }

    /// The state of a newer cluster version may hold variants that would read as damage.
    pub(crate) fn read_state(&mut self) -> Result<State, StoreError> {
        let start = self.input.stream_position().at(&self.path)?;
        check_version(self.read::<StateHead>()?.cluster_version)?;
        self.input.seek(SeekFrom::Start(start)).at(&self.path)?;
        self.read()
    }

    /// For a user's file, whose checksum does not prove that tickd wrote it.
    pub(crate) fn read_foreign<T: DeserializeOwned>(&mut self) -> Result<T, StoreError> {
        let limited = config::standard().with_limit::<FOREIGN_VALUE_BYTES_MAX>();
        bincode::serde::decode_from_std_read(&mut self.input, limited)
            .map(|Wary(value)| value)
            .map_err(|error| self.unreadable(error.into()))
    }

    fn unreadable(&self, cause: CodecError) -> StoreError {
        StoreError::Unreadable { path: self.path.clone(), cause }
    }
}

/// Leaves the file at its start.
fn is_intact(input: &mut BufReader<File>) -> io::Result<bool> {
    let Some(length) = input.get_ref().metadata()?.len().checked_sub(CHECKSUM_BYTES) else {
        return Ok(false);
    };
    let mut summing = Summing::new(io::sink());
    io::copy(&mut input.take(length), &mut summing)?;
    let mut stored = [0; CHECKSUM_BYTES as usize];
    input.read_exact(&mut stored)?;
    input.rewind()?;
    Ok(summing.checksum.finalize() == u32::from_be_bytes(stored))
}

struct Summing<W> {
    out: W,
    checksum: crc32fast::Hasher,
}

impl<W> Summing<W> {
    fn new(out: W) -> Summing<W> {
        Summing { out, checksum: crc32fast::Hasher::new() }
    }
}

impl<W: Write> Write for Summing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.checksum.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
