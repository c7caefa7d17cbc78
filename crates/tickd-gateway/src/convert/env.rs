//! Values that are a text or name a secret, both ways.

use std::collections::BTreeMap;

use tickd_api::document as api;
use tickd_core::EnvValue;

pub(super) fn stored(values: &BTreeMap<String, api::EnvValue>) -> BTreeMap<String, EnvValue> {
    values.iter().map(|(name, value)| (name.clone(), stored_value(value))).collect()
}

pub(super) fn written(values: &BTreeMap<String, EnvValue>) -> BTreeMap<String, api::EnvValue> {
    values.iter().map(|(name, value)| (name.clone(), written_value(value))).collect()
}

pub(super) fn stored_value(value: &api::EnvValue) -> EnvValue {
    match value {
        api::EnvValue::Text(text) => EnvValue::Text(text.clone()),
        api::EnvValue::Secret { secret } => EnvValue::Secret(secret.as_str().into()),
    }
}

pub(super) fn written_value(value: &EnvValue) -> api::EnvValue {
    match value {
        EnvValue::Text(text) => api::EnvValue::Text(text.clone()),
        EnvValue::Secret(name) => api::EnvValue::Secret { secret: name.to_string() },
    }
}
