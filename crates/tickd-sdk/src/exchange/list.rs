//! Lists, and the text files that tasks write them in. Everything blocks.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use tickd_core::balance::hash;
use tickd_proto::{Piece, Product};

use super::sealed::LIST;
pub(super) use tickd_limits::ITEM_BYTES_MAX;

/// Items are fetched this many at a time. Part of the stored format.
pub(super) const ITEMS_PER_BLOCK: u32 = 256;

/// Calls `take` with each line that is not blank, and puts the line's number before its error.
pub(super) fn read_lines(
    file: impl Read,
    mut take: impl FnMut(&str) -> Result<(), String>,
) -> Result<(), String> {
    let (mut reader, mut bytes) = (BufReader::new(file), Vec::new());
    for number in 1_u64.. {
        bytes.clear();
        // With room for a byte order mark and a line end.
        let read = (&mut reader).take(ITEM_BYTES_MAX as u64 + 6).read_until(b'\n', &mut bytes);
        if read.map_err(|error| error.to_string())? == 0 {
            break;
        }
        let line = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let taken = match str::from_utf8(line) {
            _ if line.len() > ITEM_BYTES_MAX => {
                Err(format!("it is over the limit of {ITEM_BYTES_MAX} bytes"))
            }
            Ok(line) if line.trim().is_empty() => Ok(()),
            Ok(line) if !line.contains('\0') => take(line),
            _ => Err("it is not UTF-8 text".into()),
        };
        taken.map_err(|error| format!("line {number}: {error}"))?;
    }
    Ok(())
}

/// Writes a list in blocks, and keeps a copy for as long as it is short enough for the report.
pub(super) struct ListWriter {
    file: BufWriter<File>,
    lines_per_block: u32,
    inline_bytes_max: usize,
    blocks: Vec<Piece>,
    product: Product,
}

impl ListWriter {
    pub(super) fn create(
        folder: &Path,
        lines_per_block: u32,
        inline_bytes_max: u32,
    ) -> io::Result<ListWriter> {
        Ok(ListWriter {
            file: BufWriter::new(File::create(folder.join(LIST))?),
            lines_per_block,
            inline_bytes_max: inline_bytes_max as usize,
            blocks: Vec::new(),
            product: Product { inline: Some(String::new()), ..Product::default() },
        })
    }

    pub(super) fn lines(&self) -> u32 {
        self.product.lines
    }

    pub(super) fn push(&mut self, line: &str) -> io::Result<()> {
        let (line, product) = (format!("{line}\n"), &mut self.product);
        if product.lines.is_multiple_of(self.lines_per_block) {
            let offset = self.blocks.last().map_or(0, |block| block.offset + block.bytes);
            self.blocks.push(Piece { offset, ..Piece::default() });
        }
        if let Some(block) = self.blocks.last_mut() {
            let mut checksum = crc32fast::Hasher::new_with_initial(block.checksum);
            checksum.update(line.as_bytes());
            (block.bytes, block.checksum) = (block.bytes + line.len() as u64, checksum.finalize());
        }
        product.inline.take_if(|inline| inline.len() + line.len() > self.inline_bytes_max);
        product.inline.iter_mut().for_each(|inline| inline.push_str(&line));
        (product.lines, product.digest) =
            (product.lines + 1, hash(product.digest, line.as_bytes()));
        self.file.write_all(line.as_bytes())
    }

    /// There are no blocks if the list goes into the report.
    pub(super) fn finish(mut self) -> io::Result<(Product, Vec<Piece>)> {
        self.file.flush()?;
        let blocks = if self.product.inline.is_some() { Vec::new() } else { self.blocks };
        Ok((self.product, blocks))
    }
}
