//! Prints results: as REST gave them for scripts, and as harmless text for people.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::io::{self, Write};

use comfy_table::presets::NOTHING;
use serde::Serialize;
use tickd_api::document::to_yaml;
use tickd_api::rest::Page;
use tickd_api::{Duration, Instant};

use super::session::Session;
use crate::failure::Failure;
use crate::format::{Format, print_line};

/// One long error must not make every row of a table wrap.
const CELL_CHARS_MAX: usize = 200;

impl Session {
    /// Prints `value` as JSON, or else `text`.
    pub(super) fn print(&self, value: &impl Serialize, text: impl Display) -> Result<(), Failure> {
        match self.format {
            Format::Json => print_json(value),
            Format::Table => print_line(harmless_lines(&text.to_string())),
        }
    }

    /// For people, as YAML that can be edited and put back.
    pub(super) fn print_resource(&self, resource: &impl Serialize) -> Result<(), Failure> {
        match self.format {
            Format::Json => print_json(resource),
            Format::Table => print_bytes(to_yaml(resource).map_err(Failure::failed)?),
        }
    }

    /// Put back with `paused: false`, that YAML would undo a pause that came while it was edited.
    pub(super) fn omit_false(&self, switch: &mut Option<bool>) {
        switch.take_if(|is_on| !*is_on && self.format == Format::Table);
    }

    pub(super) fn print_page<T: Serialize, const N: usize>(
        &self,
        page: &Page<T>,
        headings: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<(), Failure> {
        self.print(page, Table::new(headings, page.items.iter().map(row)))?;
        self.note_more(&page.next);
        Ok(())
    }

    pub(super) fn note_more(&self, next: &Option<String>) {
        if let (Some(cursor), Format::Table) = (next, self.format) {
            note(format_args!("There may be more: raise --limit, or add --cursor {cursor}"));
        }
    }

    pub(super) fn print_deleted(&self, noun: &str, name: &str) -> Result<(), Failure> {
        self.print(&serde_json::json!({ "deleted": name }), format_args!("{noun} {name} deleted"))
    }
}

pub(super) fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    print_line(serde_json::to_string_pretty(value).map_err(Failure::failed)?)
}

/// Prints exactly these bytes, now.
pub(super) fn print_bytes(bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()).map_err(Failure::output)
}

/// A remark that is not part of the result. With standard error closed, it is simply lost.
pub(super) fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", harmless_lines(&text.to_string()));
}

/// Says each warning once, however many things have it.
pub(super) fn warn<'a>(warnings: impl IntoIterator<Item = &'a Option<String>>) {
    for warning in BTreeSet::from_iter(warnings.into_iter().flatten()) {
        note(format_args!("warning: {warning}"));
    }
}

/// Columns without borders, so that `grep` and `awk` work on them.
pub(super) struct Table(comfy_table::Table);

impl Table {
    pub(super) fn new<const N: usize>(
        headings: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_preset(NOTHING).set_header(headings);
        table.add_rows(rows.into_iter().map(|row| row.map(|text| cell(&text))));
        table.column_iter_mut().for_each(|column| {
            column.set_padding((0, 2));
        });
        Self(table)
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.trim_fmt())
    }
}

fn cell(text: &str) -> String {
    match text.char_indices().nth(CELL_CHARS_MAX) {
        Some((cut, _)) => harmless(&text[..cut]) + "...",
        None if text.is_empty() => "-".to_owned(),
        None => harmless(text),
    }
}

/// Spells out what could move the cursor, recolour the terminal or reorder a line.
pub(super) fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

pub(super) fn harmless_lines(text: &str) -> String {
    text.split('\n').map(harmless).collect::<Vec<_>>().join("\n")
}

pub(super) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

pub(super) fn pairs<'a>(pairs: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    pairs.into_iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}

/// How long something took, once it has ended.
pub(super) fn took(start: Option<Instant>, end: Option<Instant>) -> String {
    let between = |(start, end): (Instant, Instant)| {
        Duration::from(end.timestamp().duration_since(start.timestamp()))
    };
    or_dash(start.zip(end).map(between))
}

/// The last name of a path, indented by its depth.
pub(super) fn tree_label(path: &str, is_group: bool) -> String {
    let name = path.rsplit('/').next().unwrap_or(path);
    let indent = "  ".repeat(path.matches('/').count());
    format!("{indent}{name}{}", if is_group { "/" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_keeps_one_line_a_row_whatever_its_cells_hold() {
        let rows = [["结算".to_owned(), "a\n\u{1b}[2J\u{202e}".to_owned()], Default::default()];
        let expected = "NAME  ERROR\n结算  a\\n\\u{1b}[2J\\u{202e}\n-     -";
        assert_eq!(Table::new(["NAME", "ERROR"], rows).to_string(), expected);
    }
}
