//! Turns a file into long-form documents, or says all that is wrong with it.
//!
//! `yaml` parses the text into values that remember their lines, `decode` gives those their types,
//! and `check` applies the rules. serde's derives are not used, because they stop at the first
//! mistake and, behind `flatten`, lose both its line and the spelling of a number such as `1.10`.

mod alert;
mod calendar;
mod decode;
mod fields;
mod manifest;
mod parallel;
mod schedule;
mod task;
mod value;
mod work;
mod yaml;

use std::collections::HashMap;

use self::decode::Context;
pub use self::manifest::{read_manifest, read_manifest_heading};
pub use self::value::{Entry, Shape, Value};
use super::report::{Finding, Report};
use super::{
    App, Calendar, Cause, Channel, Document, Job, Kind, Mistake, Mistakes, Namespace, Node, Task,
    check, check_alert,
};
use crate::limits::{DOCUMENTS_MAX, MISTAKES_MAX};
use crate::scalar::excerpt;

/// Reads the YAML or JSON in `bytes`. `file` names it in mistakes.
pub fn read_documents(
    file: &str,
    bytes: &[u8],
    default_namespace: &str,
) -> Result<Vec<Document>, Mistakes> {
    let mut reader = Reader::new(default_namespace);
    reader.add(file, bytes);
    reader.finish()
}

/// Reads several files as one set, in which nothing may be defined twice.
pub struct Reader<'a> {
    default_namespace: &'a str,
    documents: Vec<Document>,
    defined_at: HashMap<Identity, (String, usize)>,
    mistakes: Vec<Mistake>,
}

type Identity = (Kind, Option<String>, String);

impl<'a> Reader<'a> {
    /// `default_namespace` is for the apps and jobs that name none.
    pub fn new(default_namespace: &'a str) -> Self {
        Self {
            default_namespace,
            documents: Vec::new(),
            defined_at: HashMap::new(),
            mistakes: Vec::new(),
        }
    }

    pub fn add(&mut self, file: &str, bytes: &[u8]) {
        let values = match parse(file, bytes) {
            Ok(values) => values,
            Err(mistakes) => return self.mistakes.extend(mistakes.0),
        };
        if self.documents.len() + values.len() > DOCUMENTS_MAX {
            let cause = Cause::Limit { limit: DOCUMENTS_MAX, what: "documents" };
            return self.mistakes.push(in_file(file, None, cause));
        }
        let context = Context::anywhere(self.default_namespace);
        for value in values {
            if self.mistakes.len() >= MISTAKES_MAX {
                return;
            }
            let decode = |report: &mut Report| decode::document(&value, &context, report);
            match interpret(file, &value, decode, check::document) {
                Ok(document) => self.keep(document, file, value.line),
                Err(mistakes) => self.mistakes.extend(mistakes.0),
            }
        }
    }

    fn keep(&mut self, document: Document, file: &str, line: usize) {
        let (kind, name) = (document.kind(), document.name());
        let identity = (kind, document.namespace().map(str::to_owned), name.to_owned());
        if let Some((first_file, first_line)) = self.defined_at.get(&identity).cloned() {
            let name = excerpt(name);
            let cause = Cause::DuplicateDocument { kind, name, file: first_file, line: first_line };
            return self.mistakes.push(in_file(file, Some(line), cause));
        }
        self.defined_at.insert(identity, (file.to_owned(), line));
        self.documents.push(document);
    }

    /// The documents in the order read, if nothing was wrong with any.
    pub fn finish(mut self) -> Result<Vec<Document>, Mistakes> {
        self.mistakes.truncate(MISTAKES_MAX);
        if self.mistakes.is_empty() { Ok(self.documents) } else { Err(Mistakes(self.mistakes)) }
    }
}

/// What a URL says about the one document sent to it. The document may repeat it, but not differ.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// Matters for an app or a job only.
    pub namespace: &'a str,
    /// For a task, the last name of its path.
    pub name: &'a str,
    /// Read-only keys to skip at the top level, so that what was fetched can be sent back.
    pub ignored: &'a [&'a str],
}

pub fn read_namespace(file: &str, bytes: &[u8], target: &Target) -> Result<Namespace, Mistakes> {
    read_one(file, bytes, target, decode::namespace, check::namespace)
}

pub fn read_node(file: &str, bytes: &[u8], target: &Target) -> Result<Node, Mistakes> {
    read_one(file, bytes, target, decode::node, check::node)
}

pub fn read_app(file: &str, bytes: &[u8], target: &Target) -> Result<App, Mistakes> {
    read_one(file, bytes, target, decode::app, check::app)
}

pub fn read_calendar(file: &str, bytes: &[u8], target: &Target) -> Result<Calendar, Mistakes> {
    read_one(file, bytes, target, calendar::calendar, check::calendar)
}

pub fn read_channel(file: &str, bytes: &[u8], target: &Target) -> Result<Channel, Mistakes> {
    read_one(file, bytes, target, alert::channel, check_alert::channel)
}

pub fn read_job(file: &str, bytes: &[u8], target: &Target) -> Result<Job, Mistakes> {
    read_one(file, bytes, target, decode::job, |job, report| drop(check::job(job, report)))
}

/// Reads a task or group. What it waits for is checked by [`Job::validate`], once it is in a job.
pub fn read_task(file: &str, bytes: &[u8], target: &Target) -> Result<Task, Mistakes> {
    read_one(file, bytes, target, task::task, |task, report| check::task(task, None, 1, report))
}

fn read_one<T>(
    file: &str,
    bytes: &[u8],
    target: &Target,
    decode: fn(&Value, &Context, &mut Report) -> Option<T>,
    check: fn(&T, &mut Report),
) -> Result<T, Mistakes> {
    let value = match parse(file, bytes)?.as_slice() {
        [] => Value { line: 1, shape: Shape::Map([].into()) },
        [value] => value.clone(),
        several => {
            return Err(Mistakes(vec![in_file(file, None, Cause::NotOneDocument(several.len()))]));
        }
    };
    interpret(file, &value, |report| decode(&value, &Context::at(target), report), check)
}

/// One value for each document, whether `---` or a list sets them apart.
pub fn parse(file: &str, bytes: &[u8]) -> Result<Vec<Value>, Mistakes> {
    let roots = yaml::parse(bytes)
        .map_err(|error| Mistakes(vec![in_file(file, error.line, error.cause)]))?;
    let documents = roots.iter().flat_map(|root| match &root.shape {
        Shape::List(items) => items,
        _ => std::slice::from_ref(root),
    });
    Ok(documents.filter(|value| !value.is_null()).cloned().collect())
}

fn interpret<T>(
    file: &str,
    value: &Value,
    decode: impl FnOnce(&mut Report) -> Option<T>,
    check: fn(&T, &mut Report),
) -> Result<T, Mistakes> {
    let (mut decoding, mut checking) = (Report::default(), Report::default());
    let decoded = decode(&mut decoding);
    if let Some(decoded) = &decoded {
        check(decoded, &mut checking);
    }
    let mut findings = decoding.findings;
    for mut finding in checking.findings {
        decode::point_at_short_form(&mut finding.path, value);
        alert::point_at_short_form(&mut finding.path, value);
        // A field that could not be decoded holds a stand-in, which is nobody's mistake.
        if !findings.iter().any(|earlier| finding.path.starts_with(&earlier.path)) {
            findings.push(finding);
        }
    }
    match decoded {
        Some(decoded) if findings.is_empty() => Ok(decoded),
        _ => Err(locate(findings, file, value)),
    }
}

fn locate(findings: Vec<Finding>, file: &str, value: &Value) -> Mistakes {
    let with_place = |finding: Finding| Mistake {
        file: Some(file.to_owned()),
        line: Some(value.line_of(&finding.path)),
        ..finding.into()
    };
    let mut mistakes: Vec<Mistake> = findings.into_iter().map(with_place).collect();
    mistakes.sort_by_key(|mistake| mistake.line);
    mistakes.truncate(MISTAKES_MAX);
    Mistakes(mistakes)
}

fn in_file(file: &str, line: Option<usize>, cause: Cause) -> Mistake {
    Mistake { file: Some(file.to_owned()), line, field: String::new(), cause }
}
