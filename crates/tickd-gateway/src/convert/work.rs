//! Commands, requests, containers and probes, both ways.

use tickd_api::document as api;
use tickd_api::{Cpus, Size};
use tickd_core as core;

use super::{duration, env, millis};

pub(super) fn stored_program(command: &api::Command) -> core::Program {
    match command {
        api::Command::Shell(text) => core::Program::Shell(text.clone()),
        api::Command::Argv(argv) => core::Program::Direct(argv.clone()),
    }
}

pub(super) fn written_program(program: &core::Program) -> api::Command {
    match program {
        core::Program::Shell(text) => api::Command::Shell(text.clone()),
        core::Program::Direct(argv) => api::Command::Argv(argv.clone()),
    }
}

pub(super) fn stored_request(http: &api::Http) -> core::HttpRequest {
    core::HttpRequest {
        method: http.method.clone(),
        url: http.url.clone(),
        headers: env::stored(&http.headers),
        body: http.body.clone(),
        accept: http.accept.iter().filter_map(api::Statuses::range).collect(),
    }
}

pub(super) fn written_request(request: &core::HttpRequest) -> api::Http {
    let accept = request.accept.iter().map(|range| match (*range.start(), *range.end()) {
        (first, last) if first == last => api::Statuses::One(first),
        (first, _) => api::Statuses::Class(format!("{}xx", first / 100)),
    });
    api::Http {
        method: request.method.clone(),
        url: request.url.clone(),
        headers: env::written(&request.headers),
        body: request.body.clone(),
        accept: accept.collect(),
    }
}

pub(super) fn stored_container(container: api::Container) -> core::Container {
    let api::Container { image, command, args, mounts, user, workdir, cpus, memory, pull } =
        container;
    let mount =
        |api::Mount { source, target, read_only }| core::Mount { source, target, read_only };
    core::Container {
        image,
        command,
        args,
        mounts: mounts.into_iter().map(mount).collect(),
        user,
        workdir,
        millicpus: cpus.map(|cpus| cpus.0),
        memory_bytes: memory.map(|size| size.0),
        pull: match pull {
            api::Pull::IfMissing => core::Pull::IfMissing,
            api::Pull::Always => core::Pull::Always,
            api::Pull::Never => core::Pull::Never,
        },
    }
}

pub(super) fn written_container(container: core::Container) -> api::Container {
    let mount =
        |core::Mount { source, target, read_only }| api::Mount { source, target, read_only };
    api::Container {
        image: container.image,
        command: container.command,
        args: container.args,
        mounts: container.mounts.into_iter().map(mount).collect(),
        user: container.user,
        workdir: container.workdir,
        cpus: container.millicpus.map(Cpus),
        memory: container.memory_bytes.map(Size),
        pull: match container.pull {
            core::Pull::IfMissing => api::Pull::IfMissing,
            core::Pull::Always => api::Pull::Always,
            core::Pull::Never => api::Pull::Never,
        },
    }
}

pub(super) fn stored_probe(probe: &api::Probe) -> Box<core::Probe> {
    let test = match &probe.test {
        api::ProbeTest::Command(command) => core::ProbeTest::Command(stored_program(command)),
        api::ProbeTest::Http(http) => core::ProbeTest::Http(stored_request(http)),
        api::ProbeTest::LogMatch(pattern) => core::ProbeTest::LogMatch(pattern.clone()),
    };
    Box::new(core::Probe { test, timeout: probe.timeout.map(millis) })
}

pub(super) fn written_probe(probe: &core::Probe) -> Box<api::Probe> {
    let test = match &probe.test {
        core::ProbeTest::Command(program) => api::ProbeTest::Command(written_program(program)),
        core::ProbeTest::Http(request) => api::ProbeTest::Http(written_request(request)),
        core::ProbeTest::LogMatch(pattern) => api::ProbeTest::LogMatch(pattern.clone()),
    };
    Box::new(api::Probe { test, timeout: probe.timeout.map(duration) })
}
