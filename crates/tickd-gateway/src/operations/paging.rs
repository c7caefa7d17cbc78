//! Cuts lists into pages. A cursor names the last thing looked at, so what is added or removed in
//! between neither repeats an item nor hides one.

use std::fmt::{self, Display};
use std::io;
use std::ops::Bound;
use std::str::FromStr;
use std::time::{Duration, Instant};

use serde::Serialize;
use tickd_api::rest::{PAGE_ITEMS_DEFAULT, PAGE_ITEMS_MAX, Page};
use tickd_core::Name;
use tickd_limits::{PAGE_BYTES_MAX, SEARCH_SECONDS_MAX};

use crate::error::Error;

/// A filter that little matches ends its page after this long, with a cursor to go on from.
pub(super) const SEARCH_TIME_MAX: Duration = Duration::from_secs(SEARCH_SECONDS_MAX);
/// However slow the machine, a page looks at this many things.
const SEARCHED_MIN: usize = 128;

/// One thing looked at: the cursor that resumes after it, and its item if it passed the filters.
pub(super) struct Candidate<T, C = String> {
    pub(super) cursor: C,
    pub(super) item: Option<T>,
}

pub(super) fn limit(asked: Option<usize>) -> Result<usize, Error> {
    let limit = asked.unwrap_or(PAGE_ITEMS_DEFAULT);
    let is_allowed = (1..=PAGE_ITEMS_MAX).contains(&limit);
    is_allowed.then_some(limit).ok_or(Error::LimitOutOfRange(PAGE_ITEMS_MAX))
}

pub(super) fn page<T: Serialize, C: Display>(
    asked: Option<usize>,
    candidates: impl Iterator<Item = Result<Candidate<T, C>, Error>>,
) -> Result<Page<T>, Error> {
    page_within(SEARCH_TIME_MAX, asked, candidates)
}

pub(super) fn page_within<T: Serialize, C: Display>(
    time: Duration,
    asked: Option<usize>,
    candidates: impl Iterator<Item = Result<Candidate<T, C>, Error>>,
) -> Result<Page<T>, Error> {
    let limit = limit(asked)?;
    let began = Instant::now();
    let (mut items, mut size, mut passed) = (Vec::new(), ByteCount(0), None::<C>);
    for (looked_at, candidate) in candidates.enumerate() {
        let Candidate { cursor, item } = candidate?;
        // A full page goes on to the next match, so that the last page can say that it is the last.
        let is_full = items.len() == limit || size.0 >= PAGE_BYTES_MAX;
        if (is_full && item.is_some()) || (looked_at >= SEARCHED_MIN && began.elapsed() > time) {
            return Ok(Page { items, next: passed.map(|cursor| cursor.to_string()) });
        }
        if let Some(item) = item {
            serde_json::to_writer(&mut size, &item).expect("a reply can be written as JSON");
            items.push(item);
        }
        passed = Some(cursor);
    }
    Ok(Page { items, next: None })
}

/// The names that follow a cursor. They may be of any script, so a cursor holds them in hex.
pub(super) fn names_after(cursor: Option<&str>) -> Result<(Bound<Name>, Bound<Name>), Error> {
    let Some(cursor) = cursor else { return Ok((Bound::Unbounded, Bound::Unbounded)) };
    Ok((Bound::Excluded(name_in(cursor)?), Bound::Unbounded))
}

/// Undoes [`name_cursor`].
pub(super) fn name_in(cursor: &str) -> Result<Name, Error> {
    let name = hex::decode(cursor).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    name.map(Name::from).ok_or(Error::Cursor)
}

pub(super) fn name_cursor(name: &str) -> String {
    hex::encode(name)
}

/// Spelt out only for the name that a page ends on.
struct NameCursor<'a>(&'a str);

impl Display for NameCursor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&name_cursor(self.0))
    }
}

/// A page of things that come in order of name. `item` gives `None` for those to leave out.
pub(super) fn page_by_name<'a, V: 'a, T: Serialize>(
    asked: Option<usize>,
    entries: impl Iterator<Item = (&'a Name, &'a V)>,
    item: impl Fn(&'a Name, &'a V) -> Option<T>,
) -> Result<Page<T>, Error> {
    let candidate = |(name, value): (&'a Name, _)| {
        Ok(Candidate { cursor: NameCursor(name), item: item(name, value) })
    };
    page(asked, entries.map(candidate))
}

pub(super) fn number<N: FromStr>(cursor: Option<&str>) -> Result<Option<N>, Error> {
    cursor.map(|cursor| cursor.parse().map_err(|_| Error::Cursor)).transpose()
}

struct ByteCount(usize);

impl io::Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidates<T>(
        items: impl IntoIterator<Item = Option<T>>,
    ) -> impl Iterator<Item = Result<Candidate<T>, Error>> {
        items
            .into_iter()
            .enumerate()
            .map(|(at, item)| Ok(Candidate { cursor: at.to_string(), item }))
    }

    #[test]
    fn a_full_page_has_a_next_only_if_something_more_matches() {
        let last = page(Some(2), candidates([Some(1), None, Some(2), None])).unwrap();
        assert_eq!(last, Page { items: vec![1, 2], next: None });

        let first = page(Some(2), candidates([Some(1), Some(2), None, Some(3)])).unwrap();
        assert_eq!(first, Page { items: vec![1, 2], next: Some("2".into()) });
    }

    #[test]
    fn large_items_end_a_page_before_its_limit() {
        let half = "x".repeat(PAGE_BYTES_MAX / 2);
        let first = page(Some(10), candidates([Some(&half); 5])).unwrap();
        assert_eq!((first.items.len(), first.next), (2, Some("1".into())));
    }
}
