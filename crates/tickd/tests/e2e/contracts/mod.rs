//! What has been released keeps working. `tests/released/` says what that is.

mod documents;
mod grpc;
mod layouts;
mod rest;
mod rust;
mod stored;

use serde_json::Value;

/// The items of a list that may be absent.
fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The entries of a map that may be absent.
fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}
