//! Builds values from the events of a YAML parser, within the limits. JSON is YAML too.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde::de::IgnoredAny;
use serde_saphyr::granit_parser::{
    ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, StrInput, Tag,
};

use super::value::{Entry, Shape, Value};
use crate::document::Cause;
use crate::limits::{EXPANDED_BYTES_MAX, FILE_BYTES_MAX, NESTING_MAX, VALUES_MAX};
use crate::scalar::excerpt;

const TOO_DEEP: Cause = Cause::Limit { limit: NESTING_MAX, what: "levels of nesting" };

/// A mistake after which the rest of the file cannot be read.
pub(super) struct ParseError {
    pub(super) line: Option<usize>,
    pub(super) cause: Cause,
}

/// The root value of each YAML document.
pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Value>, ParseError> {
    // Files that were joined keep their byte order marks, each behind a `---`.
    let text = text_of(bytes)?.replace("---\n\u{feff}", "---\n");
    let text = text.replace("---\r\n\u{feff}", "---\n");
    let text = json_as_yaml(&text);
    roots(&text).map_err(|error| {
        pasting_accident(&text, &error).unwrap_or_else(|| shell_brackets(&text, error))
    })
}

fn roots(text: &str) -> Result<Vec<Value>, ParseError> {
    let events = Parser::new_from_str(text);
    let mut builder = Builder { events, anchors: HashMap::new(), spent: Cost::default() };
    let mut roots = Vec::new();
    while let Some((event, span)) = builder.events.next().transpose()? {
        if event.is_node() {
            roots.push(builder.value(event, span, 0)?);
        }
    }
    Ok(roots)
}

/// `${HOME}` inside `{ }`, or a command that starts with a test in `[ ]`.
fn shell_brackets(text: &str, error: ParseError) -> ParseError {
    let line = error.line.and_then(|line| text.lines().nth(line.saturating_sub(1)));
    match error.cause {
        Cause::Syntax(said) if line.is_some_and(|it| it.contains("${") || it.contains(": [ ")) => {
            ParseError { cause: Cause::SyntaxNearBrackets(said), ..error }
        }
        _ => error,
    }
}

/// What copying from a web page leaves behind explains a syntax error better than the parser can.
fn pasting_accident(text: &str, error: &ParseError) -> Option<ParseError> {
    if !matches!(error.cause, Cause::Syntax(_) | Cause::UnquotedColon | Cause::UnquotedStart(_)) {
        return None;
    }
    // The parser may notice one line late.
    let mut suspects = text.lines().zip(1..).take(error.line?).skip(error.line?.saturating_sub(2));
    suspects.find_map(|(line, number)| {
        if line.starts_with("```") {
            return Some(at(number, Cause::CodeFence));
        }
        let misplaced = line.contains(":\u{a0}") || line.trim_ascii_start().starts_with('\u{a0}');
        misplaced.then(|| at(number, Cause::NoBreakSpace))
    })
}

fn text_of(bytes: &[u8]) -> Result<&str, ParseError> {
    if bytes.len() > FILE_BYTES_MAX {
        let cause = Cause::Limit { limit: FILE_BYTES_MAX, what: "bytes in a file" };
        return Err(ParseError { line: None, cause });
    }
    let line_at = |offset| 1 + bytes[..offset].iter().filter(|byte| **byte == b'\n').count();
    if let Some(offset) = bytes.iter().position(|byte| *byte == 0) {
        return Err(at(line_at(offset), Cause::WideEncoding));
    }
    let text =
        str::from_utf8(bytes).map_err(|error| at(line_at(error.valid_up_to()), Cause::Encoding))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

/// A JSON string may hold a few unprintable characters that the parser takes only as escapes.
fn json_as_yaml(text: &str) -> Cow<'_, str> {
    let unprintable = |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    if !text.contains(unprintable) || serde_json::from_str::<IgnoredAny>(text).is_err() {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if unprintable(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// What values would take up if every alias were written out.
#[derive(Clone, Copy, Default)]
struct Cost {
    values: usize,
    bytes: usize,
}

struct Anchored {
    value: Value,
    cost: Cost,
}

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchored>,
    spent: Cost,
}

impl<'a> Builder<'a> {
    /// The value that `event` begins, inside `depth` lists and maps.
    fn value(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Value, ParseError> {
        let line = span.start.line();
        if depth > NESTING_MAX {
            return Err(at(line, TOO_DEEP));
        }
        if let Some(anchor) = event.alias_id() {
            return self.alias(anchor, line, depth);
        }
        // An unquoted `! grep x` or `!important` would silently lose its first word.
        if let Some(tag) = event.tag().filter(|tag| !is_text_tag(tag)) {
            return Err(at(line, Cause::Tag(excerpt(&tag.original()))));
        }
        let before = self.spent;
        let bytes = event.scalar().map_or(0, |(text, _)| text.len());
        self.spend(Cost { values: 1, bytes }, line)?;
        let shape = match (&event, event.scalar()) {
            (_, Some((_, ScalarStyle::Plain { implicit: true, .. }))) => Shape::Null,
            (_, Some((text, ScalarStyle::Plain { .. }))) if event.tag().is_none() => plain(text),
            (_, Some((text, _))) => Shape::Text(text.into()),
            (Event::SequenceStart { .. }, None) => Shape::List(self.items(depth + 1)?.into()),
            (_, None) => Shape::Map(self.entries(depth + 1)?.into()),
        };
        let value = Value { line, shape };
        if let Some(anchor) = event.anchor_id() {
            let cost = Cost {
                values: self.spent.values - before.values,
                bytes: self.spent.bytes - before.bytes,
            };
            self.anchors.insert(anchor, Anchored { value: value.clone(), cost });
        }
        Ok(value)
    }

    fn alias(&mut self, anchor: usize, line: usize, depth: usize) -> Result<Value, ParseError> {
        // An anchor whose value is still being read: the value would contain itself.
        let Anchored { value, cost } = self.anchors.get(&anchor).ok_or(at(line, TOO_DEEP))?;
        let value = Value { line, shape: value.shape.clone() };
        self.spend(*cost, line)?;
        // Walking the value costs no more than has just been paid for.
        if depth + height(&value) > NESTING_MAX {
            return Err(at(line, TOO_DEEP));
        }
        Ok(value)
    }

    fn spend(&mut self, cost: Cost, line: usize) -> Result<(), ParseError> {
        self.spent.values += cost.values;
        self.spent.bytes += cost.bytes;
        let (limit, what) = if self.spent.values > VALUES_MAX {
            (VALUES_MAX, "values in a file, with aliases written out")
        } else if self.spent.bytes > EXPANDED_BYTES_MAX {
            (EXPANDED_BYTES_MAX, "bytes in a file, with aliases written out")
        } else {
            return Ok(());
        };
        Err(at(line, Cause::Limit { limit, what }))
    }

    /// The event that begins the next value, unless the list or map ends here.
    fn next_node(&mut self) -> Result<Option<(Event<'a>, Span)>, ParseError> {
        Ok(self.events.next().transpose()?.filter(|(event, _)| event.is_node()))
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Value>, ParseError> {
        let mut items = Vec::new();
        while let Some((event, span)) = self.next_node()? {
            items.push(self.value(event, span, depth)?);
        }
        Ok(items)
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>, ParseError> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        while let Some((event, span)) = self.next_node()? {
            let line = span.start.line();
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let as_typed = event.scalar().map(|(text, _)| Rc::from(text));
            let key = match self.value(event, span, depth)?.shape {
                Shape::Text(key) => key,
                _ => as_typed.ok_or(at(line, Cause::ComplexKey))?,
            };
            let Some((event, span)) = self.next_node()? else { break };
            let value = self.value(event, span, depth)?;
            match value.shape {
                Shape::List(maps) if is_merge => merged.extend(maps.iter().cloned()),
                _ if is_merge => merged.push(value),
                _ => entries.push(Entry { key, line, value }),
            }
        }
        if !merged.is_empty() {
            merge(&mut entries, &merged)?;
        }
        Ok(entries)
    }
}

/// A map's own keys win over merged ones, and an earlier merged map over a later one.
fn merge(entries: &mut Vec<Entry>, sources: &[Value]) -> Result<(), ParseError> {
    let mut taken: HashSet<Rc<str>> = entries.iter().map(|entry| entry.key.clone()).collect();
    for source in sources {
        let Shape::Map(offered) = &source.shape else {
            return Err(at(source.line, Cause::Merge));
        };
        entries.extend(offered.iter().filter(|entry| !taken.contains(&entry.key)).cloned());
        taken.extend(offered.iter().map(|entry| entry.key.clone()));
    }
    Ok(())
}

fn plain(text: &str) -> Shape {
    match text {
        "~" => Shape::Tilde,
        "null" | "Null" | "NULL" => Shape::Null,
        _ => Shape::Text(text.into()),
    }
}

fn is_text_tag(tag: &Tag) -> bool {
    tag.is_yaml_core_schema_tag("str")
}

fn height(value: &Value) -> usize {
    let inner = match &value.shape {
        Shape::List(items) => items.iter().map(height).max(),
        Shape::Map(entries) => entries.iter().map(|entry| height(&entry.value)).max(),
        Shape::Null | Shape::Tilde | Shape::Text(_) => None,
    };
    inner.map_or(0, |inner| inner + 1)
}

fn at(line: usize, cause: Cause) -> ParseError {
    ParseError { line: Some(line), cause }
}

impl From<ScanError> for ParseError {
    fn from(error: ScanError) -> Self {
        let cause = match error.kind() {
            ErrorKind::UnknownAnchor | ErrorKind::MissingAnchorOrAliasName => Cause::UnquotedStar,
            ErrorKind::UnexpectedCharacter { character: first @ ('@' | '`' | '%') } => {
                Cause::UnquotedStart(*first)
            }
            ErrorKind::MappingValueNotAllowed => Cause::UnquotedColon,
            ErrorKind::RecursionLimitExceeded => TOO_DEEP,
            _ => Cause::Syntax(error.info()),
        };
        at(error.marker().line(), cause)
    }
}
