//! Joins the pages of a list.

use tickd_api::rest::{PAGE_ITEMS_MAX, Page};

use crate::Error;

/// Follows a list from `cursor` until it has `limit` items or ends; `next` is where it stopped.
/// `fetch` gets the `limit` and the `cursor` to put in each query.
pub async fn collect_pages<T, Fetching: Future<Output = Result<Page<T>, Error>>>(
    limit: Option<usize>,
    cursor: Option<String>,
    fetch: impl Fn(Option<usize>, Option<String>) -> Fetching,
) -> Result<Page<T>, Error> {
    let limit = limit.unwrap_or(usize::MAX);
    let mut all = Page::default();
    all.next = cursor;
    while all.items.len() < limit {
        let wanted = PAGE_ITEMS_MAX.min(limit - all.items.len());
        let page = fetch(Some(wanted), all.next.take()).await?;
        all.items.extend(page.items);
        all.next = page.next;
        if all.next.is_none() {
            break;
        }
    }
    Ok(all)
}
