//! The layout of every type that replicas store or send each other. bincode has no names in it, so
//! a field that moves, or a variant that is not added last, would give old bytes a new meaning.

use std::fs;

use quote::ToTokens;
use syn::{Attribute, Fields, Item};
use tickd_harness::contract::{self, Facts};
use tickd_harness::manual::root;

use crate::site::files_under;

const CONTRACT: &str = "layouts.txt";
const CRATES: [&str; 3] = ["tickd-core", "tickd-store", "tickd-replica"];

fn sources() -> Vec<String> {
    let files =
        CRATES.iter().flat_map(|name| files_under(&root().join(format!("crates/{name}/src"))));
    files.map(|file| fs::read_to_string(file).unwrap()).collect()
}

fn facts(sources: &[String]) -> Facts {
    let items = sources.iter().flat_map(|source| syn::parse_file(source).unwrap().items);
    items.flat_map(layout).collect()
}

fn layout(item: Item) -> Vec<String> {
    match item {
        Item::Struct(it) if is_stored(&it.attrs) => {
            vec![format!("{}{}{}", it.ident, options(&it.attrs), fields(&it.fields))]
        }
        Item::Enum(it) if is_stored(&it.attrs) => {
            let name = format!("{}{}", it.ident, options(&it.attrs));
            let variants = it.variants.iter().enumerate();
            Vec::from_iter(variants.map(|(number, variant)| {
                let (options, fields) = (options(&variant.attrs), fields(&variant.fields));
                format!("{name} {number:02} {}{options}{fields}", variant.ident)
            }))
        }
        _ => Vec::new(),
    }
}

fn is_stored(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|it| it.path().is_ident("derive") && spelt(it).contains("Deserialize"))
}

fn options(attributes: &[Attribute]) -> String {
    attributes.iter().filter(|it| it.path().is_ident("serde")).map(spelt).collect()
}

fn fields(fields: &Fields) -> String {
    String::from_iter(fields.iter().map(|field| {
        let name = field.ident.as_ref().map(|name| format!("{name}:")).unwrap_or_default();
        format!(" {}{name}{}", options(&field.attrs), spelt(&field.ty))
    }))
}

fn spelt(code: impl ToTokens) -> String {
    code.to_token_stream().to_string().replace(' ', "").replace("crate::", "")
}

#[test]
fn the_released_layouts_are_all_there_and_a_change_is_noticed() {
    let sources = sources();
    contract::hold(CONTRACT, &facts(&sources));

    let lost_by = |old: &str, new: &str| {
        let changed = Vec::from_iter(sources.iter().map(|source| source.replace(old, new)));
        contract::lost(CONTRACT, &facts(&changed))
    };
    let inserted = lost_by("    Editor,\n    Admin,\n", "    Editor,\n    Owner,\n    Admin,\n");
    assert_eq!(inserted, ["Role 03 Admin"]);
    let widened = lost_by("pub struct TokenId(pub u64)", "pub struct TokenId(pub u64, pub u8)");
    assert_eq!(widened, ["TokenId u64"]);
}
