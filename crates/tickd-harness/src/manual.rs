//! The pages of the manual, for the tests that keep them true.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    /// Where its links and images lead.
    pub targets: Vec<String>,
    /// What a link may name after its `#`.
    pub anchors: Vec<String>,
    /// What stands in backticks.
    pub spans: Vec<String>,
}

pub struct Block {
    pub language: String,
    pub text: String,
}

/// The top of the checkout.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("crates/NAME").to_owned()
}

pub fn pages() -> Vec<Page> {
    let in_folder = |folder| fs::read_dir(root().join(folder)).expect("a folder of the checkout");
    let files = [".", "docs", "chaos-tests"].into_iter().flat_map(in_folder).flatten();
    let files = files.map(|file| file.path()).filter(|it| it.extension() == Some("md".as_ref()));
    files.map(|file| Page::read(&file)).collect()
}

impl Page {
    pub fn read(path: &Path) -> Page {
        Page::parse(path, &fs::read_to_string(path).expect("a page"))
    }

    pub fn parse(path: &Path, markdown: &str) -> Page {
        let mut page = Page { path: path.to_owned(), ..Page::default() };
        let (mut text, mut language) = (String::new(), String::new());
        for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(fence))) => {
                    (text, language) = (String::new(), fence.into_string());
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.targets.push(dest_url.into_string());
                }
                Event::Text(words) => text.push_str(&words),
                Event::Code(span) => {
                    text.push_str(&span);
                    page.spans.push(span.into_string());
                }
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.push(Block { language: language.clone(), text: text.clone() });
                }
                _ => {}
            }
        }
        page
    }

    pub fn blocks_in(&self, language: &str) -> impl Iterator<Item = &str> {
        let blocks = self.blocks.iter().filter(move |block| block.language == language);
        blocks.map(|block| block.text.as_str())
    }
}

fn anchor(heading: &str) -> String {
    let is_kept = |it: &char| it.is_alphanumeric() || matches!(it, '-' | '_');
    heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
}
