//! The proto files.

use std::fs;
use std::path::Path;

use protox::Compiler;
use protox::prost_reflect::{DescriptorPool, FieldDescriptor, MethodDescriptor};
use tempfile::TempDir;
use tickd_harness::contract::{self, Facts};
use tickd_harness::manual::root;

use crate::site::files_under;

const CONTRACT: &str = "grpc.txt";

fn facts(folder: &Path) -> Facts {
    let mut compiler = Compiler::new([folder]).unwrap();
    let pool: DescriptorPool = compiler.open_files(files_under(folder)).unwrap().descriptor_pool();
    let mut facts = Facts::new();
    for message in pool.all_messages() {
        facts.insert(format!("{} is a message", message.full_name()));
        facts.extend(message.fields().map(field));
    }
    for list in pool.all_enums() {
        let name = list.full_name();
        facts.extend(list.values().map(|it| format!("{name}.{} = {}", it.name(), it.number())));
    }
    for service in pool.services() {
        facts.extend(service.methods().map(method));
    }
    facts
}

fn field(field: FieldDescriptor) -> String {
    let count = match field.containing_oneof() {
        _ if field.is_list() => "repeated ".to_owned(),
        Some(choice) if choice.is_synthetic() => "optional ".to_owned(),
        Some(choice) => format!("oneof {} ", choice.name()),
        None => String::new(),
    };
    format!("{} = {}: {count}{:?}", field.full_name(), field.number(), field.kind())
}

fn method(method: MethodDescriptor) -> String {
    let stream = |is_stream| if is_stream { "stream " } else { "" };
    format!(
        "{}({}{}) returns {}{}",
        method.full_name(),
        stream(method.is_client_streaming()),
        method.input().name(),
        stream(method.is_server_streaming()),
        method.output().name(),
    )
}

#[test]
fn the_released_messages_are_all_there_and_a_change_is_noticed() {
    let folder = root().join("proto");
    contract::hold(CONTRACT, &facts(&folder));

    let copy = TempDir::new().unwrap();
    for file in files_under(&folder) {
        let copied = copy.path().join(file.strip_prefix(&folder).unwrap());
        let changed = fs::read_to_string(file).unwrap().replace("uint64 token", "sint64 token");
        fs::create_dir_all(copied.parent().unwrap()).unwrap();
        fs::write(copied, changed).unwrap();
    }
    let lost = contract::lost(CONTRACT, &facts(copy.path()));
    assert!(lost.contains(&"tickd.v1.Lease.token = 1: uint64".to_owned()), "{lost:?}");
}
