//! Whatever a page points to exists.

use std::path::PathBuf;

use tickd_harness::manual::{Page, pages, root};

use crate::site::files_under;

fn broken_links(page: &Page) -> Vec<String> {
    let leads_somewhere = |target: &&String| {
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
        path.exists() && (anchor.is_empty() || Page::read(&path).anchors.contains(&anchor.into()))
    };
    let inward = page.targets.iter().filter(|target| !target.starts_with("https://"));
    inward.filter(|target| !leads_somewhere(target)).cloned().collect()
}

/// A source file may be named by any end of its path.
fn missing_sources(page: &Page, sources: &[PathBuf]) -> Vec<String> {
    let is_source = |span: &&String| {
        !span.contains([' ', '*']) && (span.ends_with(".rs") || span.contains("/src/"))
    };
    let exists = |span| sources.iter().flat_map(|it| it.ancestors()).any(|it| it.ends_with(span));
    page.spans.iter().filter(is_source).filter(|span| !exists(*span)).cloned().collect()
}

#[test]
fn every_link_and_source_file_in_the_manual_exists() {
    let folders = ["crates", "chaos-tests/src"];
    let sources = Vec::from_iter(folders.iter().flat_map(|it| files_under(&root().join(it))));
    let faults = |page: &Page| [broken_links(page), missing_sources(page, &sources)].concat();
    let of_page = |page: &Page| faults(page).into_iter().zip(std::iter::repeat(page.path.clone()));
    assert_eq!(Vec::from_iter(pages().iter().flat_map(of_page)), []);

    let planted =
        "[a](docs/jobs.md#jobs-and-runs) [b](docs/jobs.md#none) [c](none.md) `src/none.rs`";
    let planted = Page::parse(&root().join("README.md"), planted);
    assert_eq!(faults(&planted), ["docs/jobs.md#none", "none.md", "src/none.rs"]);
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read(&root().join("README.md"));
    for page in pages().iter().filter(|page| page.path.starts_with(root().join("docs"))) {
        let is_listed = readme.targets.iter().any(|target| root().join(target) == page.path);
        assert!(is_listed, "{}", page.path.display());
    }
}
